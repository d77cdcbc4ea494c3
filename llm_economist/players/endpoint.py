"""A model behind an OpenAI-compatible endpoint, named by its id there."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from llm_economist.calls.call import Transport
from llm_economist.calls.model import OPENAI_KEY_ENV, OPENAI_URL, SAMPLING, Checked, Model, Parameters
from llm_economist.errors import SetupError
from llm_economist.players.kind import CalledKind

DEFAULT_PARAMETERS = {"temperature": 0.7, "max_tokens": 4096}


class Endpoint(CalledKind):
    prefix = ""
    keys = ("base_url", "api_key_env", *SAMPLING, "stream", "system_prompt")
    checks_with_the_runs_questions = False
    slow_imports = ("llm_economist.calls.endpoint",)

    def completed(self) -> Model:
        """A model with a URL of its own is not sent the environment's key."""
        model = super().completed()
        if model.base_url:
            return model
        url = os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        return Model(**{**dict(model), "base_url": url, "api_key_env": model.api_key_env or OPENAI_KEY_ENV})

    def own_files(self, root: Path) -> Iterable[Path]:
        if re.search(r"\.py:\w+$", self.target):
            raise SetupError(
                f"--econ-model: {self.target} would be sent to an endpoint; for a function, write py: before it"
            )
        return ()

    def parameters(self) -> Parameters:
        chosen = {name: value for name in SAMPLING if (value := getattr(self.model, name)) is not None}
        if chosen.get("response_format") == "none":
            del chosen["response_format"]
        return DEFAULT_PARAMETERS | chosen

    def unchecked(self) -> Checked:
        return Checked(parameters=self.parameters())

    def require_secrets(self) -> None:
        self.model.api_key()
        self.model.headers()

    def transport(self, root: Path, checked: Checked) -> Transport:
        from llm_economist.calls.endpoint import EndpointTransport

        return EndpointTransport(self.model, checked)

    def describe(self) -> str:
        sent = ", ".join(f"{name}={value}" for name, value in self.parameters().items())
        return f"{self.model.name} at {self.model.public().base_url}, {sent}"

    def remark(self, parameters: Parameters) -> str:
        return f"sampled with {json.dumps(parameters)}"
