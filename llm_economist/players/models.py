"""A model as the user describes it: what it is, where it is, and how it is to be sampled."""

import os
import re
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from llm_economist.errors import SetupError
from llm_economist.players.prices import Price
from llm_economist.players.scripted import SCRIPTED, SCRIPTS
from llm_economist.players.secrets import HIDDEN, Scrubber, named_secrets, public_url, url_secrets

COMMAND = "cmd:"
OPENAI_URL = "https://api.openai.com/v1"
OPENAI_KEY_ENV = "OPENAI_API_KEY"
DEFAULT_PARAMETERS = {"temperature": 0.7, "max_tokens": 4096}
DEFAULT_RETRIES = 3
SAMPLING = ("temperature", "max_tokens", "reasoning_effort", "response_format")

Parameters = dict[str, Any]
"""The sampling parameters as they are sent, with `response_format` by its name."""


class Model(BaseModel):
    """Sampling left at None is the product's to choose, and so to adapt when an endpoint refuses it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    name: str
    model: str
    base_url: str | None = Field(default=None, repr=False)
    api_key_env: str | None = Field(default=None, repr=False)
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1)
    reasoning_effort: str | None = Field(default=None, min_length=1)
    response_format: Literal["none", "json_object", "json_schema"] | None = None
    extra_body: dict[str, JsonValue] = Field(default={}, repr=False)
    extra_headers: dict[str, str] = Field(default={}, repr=False)
    price: Price | None = None
    multiplier: float | None = Field(default=None, ge=0)
    control: Literal["incumbent", "ceiling"] | None = None
    max_concurrent: int = Field(default=128, ge=1, le=1000)
    timeout: float = Field(default=120, gt=0, le=86_400)

    @field_validator("name", "model")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not name.removeprefix(COMMAND).strip():
            raise ValueError("the model name is empty")
        if name.startswith(SCRIPTED) and name.removeprefix(SCRIPTED) not in SCRIPTS:
            raise ValueError(f"unknown scripted player {name!r}; choose from {', '.join(SCRIPTS)}")
        return name.strip()

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url := url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"\s", url):
            raise ValueError("must be a URL such as http://127.0.0.1:8000/v1")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _check_variable(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"(?![a-z]+_\w{30})[A-Za-z_]\w*", name):
            raise ValueError("must be the name of an environment variable, not the key itself")
        return name

    @field_validator("extra_headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and value.isascii() and value.isprintable()):
                raise ValueError(f"the header {name!r} must be one line of ASCII")
        return headers

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        if taken := self.extra_body.keys() & {"model", "messages", "stream", "n", *SAMPLING}:
            raise ValueError(f"extra_body cannot set {', '.join(sorted(taken))}")
        return self

    @property
    def is_scripted(self) -> bool:
        return self.model.startswith(SCRIPTED)

    @property
    def is_command(self) -> bool:
        return self.model.startswith(COMMAND)

    @property
    def is_endpoint(self) -> bool:
        return not (self.is_scripted or self.is_command)

    def with_ambient_endpoint(self) -> "Model":
        """With the URL and the key of the environment, unless it has a URL of its own."""
        if self.base_url or not self.is_endpoint:
            return self
        url = os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        return Model(**{**dict(self), "base_url": url, "api_key_env": self.api_key_env or OPENAI_KEY_ENV})

    def parameters(self) -> Parameters:
        """What is sent unless the endpoint refuses it."""
        if not self.is_endpoint:
            return {}
        chosen = {name: value for name in SAMPLING if (value := getattr(self, name)) not in (None, "none")}
        if self.reasoning_effort:  # "none" is a real effort
            chosen["reasoning_effort"] = self.reasoning_effort
        return DEFAULT_PARAMETERS | chosen

    def api_key(self) -> str:
        """Empty for a server that needs none."""
        key = self._key_if_set()
        optional = self.api_key_env == OPENAI_KEY_ENV and self.base_url != OPENAI_URL
        if self.api_key_env and not key and not optional:
            raise SetupError(f"{self.name}: {self.api_key_env} is not set; set it, or see --econ-base-url")
        if not (key.isascii() and key.isprintable()):
            raise SetupError(f"{self.name}: {self.api_key_env} holds characters that no key has; set it again")
        return key

    def _key_if_set(self) -> str:
        return os.environ.get(self.api_key_env or "", "").strip()

    def scrubber(self) -> Scrubber:
        if self.is_command:
            return Scrubber(named_secrets(os.environ))
        extras = named_secrets(self.extra_headers) + named_secrets(self.extra_body)
        return Scrubber([self._key_if_set(), *url_secrets(self.base_url or ""), *extras])

    def public(self) -> "Model":
        """A copy that is safe to store. Header values are left out: any of them could be a key."""
        secret_values = named_secrets(self.extra_body)
        return self.model_copy(
            update={
                "base_url": self.base_url and public_url(self.base_url, [self._key_if_set()]),
                "extra_headers": dict.fromkeys(self.extra_headers, HIDDEN),
                "extra_body": {k: HIDDEN if v in secret_values else v for k, v in self.extra_body.items()},
            }
        )
