"""A model behind an OpenAI-compatible endpoint, named by its id there."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from llm_economist.calls.http.apis import DIALECTS
from llm_economist.calls.http.endpoint import EndpointTransport
from llm_economist.calls.model import SAMPLING, Checked, Model, Parameters
from llm_economist.calls.providers import OPENAI_URL, is_anthropic
from llm_economist.calls.transport import Host, Transport
from llm_economist.errors import SetupError
from llm_economist.players.kind import CalledKind

DEFAULT_TEMPERATURE = 0.7
_NONE_IS_NOT_SENT = ("temperature", "response_format")  # an effort of "none" is one that a server takes


class Endpoint(CalledKind):
    prefix = ""
    keys = ("base_url", "api_key_env", "api", *SAMPLING, "stream", "system_prompt")
    checks_with_the_runs_questions = False
    makes_its_own_requests = False
    slow_imports = ("llm_economist.calls.http.sdk",)

    def completed(self) -> Model:
        model = super().completed()
        if model.base_url:
            return model
        url = os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        return Model(**{**dict(model), "base_url": url})

    def own_files(self, root: Path) -> Iterable[Path]:
        if re.search(r"\.py:\w+$", self.target):
            raise SetupError(
                f"--econ-model: {self.target} would be sent to an endpoint; for a function, write py: before it"
            )
        return ()

    def parameters(self) -> Parameters:
        model = self.model
        chosen = {name: value for name in SAMPLING if (value := getattr(model, name)) is not None}
        chosen.pop("max_tokens", None)
        limits = model.token_limits() or DIALECTS[model.api or "chat"].default_limit
        name, limit = limits.copy().popitem()  # the name in extra_body, if the limit is there too
        sampling = {"temperature": DEFAULT_TEMPERATURE, name: limit} | chosen
        return {key: value for key, value in sampling.items() if not (value == "none" and key in _NONE_IS_NOT_SENT)}

    def unchecked(self) -> Checked:
        if len(set(map(str, (limits := self.model.token_limits()).values()))) > 1:
            given = " and ".join(f"{name}={limit}" for name, limit in limits.items())
            raise SetupError(f"{self.model.name} has two limits on a reply, {given}; take one out of extra_body")
        if is_anthropic(self.model.base_url or ""):
            self._refuse_what_anthropic_ignores()
        return Checked(parameters=self.parameters(), api=self.model.api or "chat")

    def _refuse_what_anthropic_ignores(self) -> None:
        """It gives no error, so a report would show settings that had no effect, and a sweep would rank copies."""
        sent, where = self.parameters(), f"{self.model.name}: Anthropic's OpenAI-compatible endpoint"
        if "reasoning_effort" in sent:
            raise SetupError(
                f"{where} ignores reasoning_effort; drop --econ-reasoning-effort, and set `thinking` in extra_body"
            )
        if "response_format" in sent:
            raise SetupError(
                f'{where} ignores response_format; drop it, or set response_format = "none" for this model'
            )
        if sent.get("temperature", 0) > 1:
            raise SetupError(f"{where} takes any temperature above 1 for 1; lower --econ-temperature")

    def require_secrets(self) -> None:
        self.model.api_key()
        self.model.headers()

    def transport(self, root: Path, checked: Checked, host: Host) -> Transport:
        return EndpointTransport(self.model, checked, host.http(self.model))

    def describe(self) -> str:
        sent = ", ".join(f"{name}={value}" for name, value in self.parameters().items())
        return f"{self.model.name} at {self.model.public().base_url}, {sent}"

    def remark(self, parameters: Parameters) -> str:
        return f"sampled with {json.dumps(parameters)}"
