"""Settles each model from the command line, econ.toml, the project's settings and an earlier run."""

import os
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from llm_economist.errors import SetupError, explain
from llm_economist.players.models import OPENAI_KEY_ENV, SAMPLING, Model
from llm_economist.players.secrets import HIDDEN
from pytest_econ.config_file import ConfigFile
from pytest_econ.options import flag

ENDPOINT = ("base_url", "api_key_env")
MODEL_OPTIONS = (*ENDPOINT, *SAMPLING, "max_concurrent", "timeout")
_IDENTITY = ("model", *SAMPLING, "extra_body")
_MAY_HOLD_SECRETS = ("base_url", "extra_headers", "extra_body")


@dataclass
class Roster:
    file: ConfigFile
    typed: dict[str, Any]
    fallback: dict[str, Any]

    def new(self, name: str) -> Model:
        model = self._build(name, self._explicit(name, self.typed))
        if model.is_endpoint and HIDDEN in (model.base_url or ""):
            raise _missing_secret(name, "base_url")
        return model

    def recorded(self, stored: Model, takes_typed: bool, needs_secrets: bool) -> Model:
        """An earlier run's model. Where it is and what it costs may change; what it is may not."""
        explicit = self._explicit(stored.name, self.typed if takes_typed else {})
        fresh = self._build(stored.name, explicit)
        public = fresh.public()
        for key in explicit.keys() & _IDENTITY:
            was, now = (model.parameters().get(key, getattr(model, key)) for model in (stored, public))
            if was != now and not (key == "response_format" and {was, now} == {None, "none"}):
                raise SetupError(f"{stored.name} was recorded with {key} {was}, not {now}; start a new run")
        values = dict(stored) | {key: getattr(fresh, key) for key in explicit.keys() - set(_IDENTITY)}
        for key in _MAY_HOLD_SECRETS if needs_secrets else ():
            if HIDDEN in str(values[key]):
                values[key] = self._secret(stored, key, fresh)
        return Model(**values)

    def _secret(self, stored: Model, key: str, fresh: Model) -> Any:
        ambient = fresh.model_copy(update={"base_url": os.environ.get("OPENAI_BASE_URL")})
        for source in (fresh, ambient):
            value = getattr(source, key)
            if HIDDEN not in str(value) and getattr(source.public(), key) == getattr(stored, key):
                return value
        raise _missing_secret(stored.name, key)

    def _explicit(self, name: str, typed: dict[str, Any]) -> dict[str, Any]:
        """The command line wins, but never sends a model's own key to another endpoint."""
        table = self.file.models.get(name, {})
        own = {key: table.get(key) for key in ENDPOINT} if "base_url" in table else {}
        return table | {key: typed[key] for key in MODEL_OPTIONS if key in typed} | own

    def _build(self, name: str, explicit: dict[str, Any]) -> Model:
        fallback = {key: self.fallback[key] for key in MODEL_OPTIONS if key in self.fallback}
        try:
            model = Model(**{"name": name, "model": name, "api_key_env": OPENAI_KEY_ENV} | fallback | explicit)
            if not model.is_endpoint:
                model = model.model_copy(update=dict.fromkeys([*ENDPOINT, *SAMPLING]))
            return model.with_ambient_endpoint()
        except ValidationError as error:
            key, problem = explain(error)
            source = "OPENAI_BASE_URL" if key == "base_url" and key not in fallback | explicit else flag(key)
            raise SetupError(f"{flag('model') if key == 'name' else source}: {problem}") from None


def _missing_secret(name: str, key: str) -> SetupError:
    where = "--econ-base-url" if key == "base_url" else "econ.toml"
    return SetupError(f"{name}: its {key} may hold a secret, so the run's folder lacks it; give it again in {where}")
