"""The quick suite's prompts under Inspect AI, which has an environment of its own and is no dependency."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from llm_economist import CELLS
from llm_economist.core.numbers import DEFAULT_SEEDS
from llm_economist.library.catalog import GROUPS
from llm_economist.players.kind import EpisodeContext

VARIABLE = "INSPECT_AI"
"""The environment variable that holds the path of its `inspect` program."""
TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import includes

@task
def quick():
    return Task(dataset=json_dataset("prompts.json"), scorer=includes())
"""


def is_installed() -> bool:
    return VARIABLE in os.environ


def seconds_for_quick_suite(url: str) -> float:
    command = [os.environ[VARIABLE], "eval", "quick.py", "--model=openai-api/local/script", "--display=none"]
    environment = os.environ | {"LOCAL_BASE_URL": url, "LOCAL_API_KEY": "none"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # as for our own runs, or it compiles its source each time
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "quick.py").write_text(TASK)
        Path(folder, "prompts.json").write_text(json.dumps([{"input": text, "target": "0"} for text in _prompts()]))
        started = time.monotonic()
        subprocess.run(command, cwd=folder, env=environment, check=True)
        return time.monotonic() - started


def _prompts() -> list[str]:
    contexts = [EpisodeContext(CELLS[name].drawn(seed)) for name in GROUPS["quick"] for seed in DEFAULT_SEEDS]
    return [
        context.prompter().prompt(question, question.seats[0])
        for context in contexts
        for question in next(context.scenario.play())
    ]
