"""All six cells on a real model. Runs only when REAL_MODEL_URL names a server; REAL_MODEL names its model."""

import os

import pytest
from project import SMALL


@pytest.mark.skipif("REAL_MODEL_URL" not in os.environ, reason="set REAL_MODEL_URL to run it")
def test_a_real_model_answers_every_question(project):
    model = os.environ.get("REAL_MODEL", "SmolLM2-360M-Instruct")
    options = [f"--econ-model={model}", f"--econ-base-url={os.environ['REAL_MODEL_URL']}", "--econ-max-concurrent=1"]
    result = project.run(
        *options, *SMALL, "--econ-seeds=8", "--econ-response-format=json_schema", "--econ-min-lift=none"
    )
    result.assert_outcomes(passed=6)
    assert all(episode["usage"]["input_tokens"] > 0 for episode in result.episodes)
    project.run(f"--econ-replay=econ-runs/{result.report['run']['id']}").assert_outcomes(passed=6)
