"""A model as the user describes it: what it is, where it is, and how it is to be sampled."""

import os
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from llm_economist.calls.call import Usage
from llm_economist.calls.ledger import Limit
from llm_economist.calls.prices import NOMINAL_PRICE, Price
from llm_economist.calls.providers import is_openai
from llm_economist.core.questions import Role
from llm_economist.errors import SetupError
from llm_economist.secrets import HIDDEN, hide, public_json, public_url, remember, secrets_in, url_secrets

OPENAI_KEY_ENV = "OPENAI_API_KEY"
SAMPLING = ("temperature", "max_tokens", "reasoning_effort", "response_format")
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
"""The names that the limit on a reply's tokens goes by."""
REASONING_MAX_TOKENS = 16_384  # the default of a limit that covers the hidden reasoning too
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)}")

Api = Literal["chat", "responses"]
Parameters = dict[str, Any]
"""The sampling parameters as they are sent, with `response_format` by its name."""


class ModelSettings(BaseModel):
    """The keys of a model in econ.toml.

    Sampling left at None is the product's to choose, and so to adapt when an endpoint refuses it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    model: str
    base_url: str | None = Field(default=None, repr=False)
    api_key_env: str | None = Field(default=None, repr=False)
    api: Api | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | Literal["none"] | None = None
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
    requests_per_minute: float | None = Field(default=None, ge=0.1)
    stream: bool = False
    system_prompt: str | None = Field(default=None, min_length=1)
    depends_on: list[Annotated[str, Field(min_length=1)]] = []
    cwd: str | None = Field(default=None, min_length=1)
    reply_field: str | None = Field(default=None, min_length=1)

    @field_validator("model", "name", check_fields=False)
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not name.strip():
            raise ValueError("the model name is empty")
        return name.strip()

    @field_validator("temperature", mode="wrap")
    @classmethod
    def _check_temperature(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:  # it holds one error for each type of the union
            raise ValueError('must be a number from 0 to 2, or "none"') from None

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if not is_http_url(url := url.strip()) or re.search(r"\s", url):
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
            if "${" in _VARIABLE.sub("", value):
                raise ValueError(f"the header {name!r} must name a variable as ${{NAME}}")
        return headers

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        if taken := self.extra_body.keys() & {"model", "messages", "stream", "n", *SAMPLING}:
            raise ValueError(f"extra_body cannot set {', '.join(sorted(taken))}")
        return self


class Model(ModelSettings):
    """A model as a run knows it. Its paths are relative to the project's root."""

    name: str
    home: str | None = None
    """The folder from which `model` names its files."""
    system_text: str | None = None
    files: dict[str, str] | None = None
    """A fingerprint of each file that makes it what it is. None in a run that recorded none."""
    imports: dict[str, str] | None = None
    """The same for the project's other files that those import. None in a run that recorded none."""
    outputs: list[str] = []
    """Files that it names but was seen to write, and that so say nothing of what it is."""
    members: dict[Role, "Model"] = {}
    may_have_named_key: bool = Field(False, exclude=True)
    """Whether its stored run does not say if the user named OpenAI's variable. The project's options then decide."""

    @property
    def limit(self) -> Limit:
        return Limit(self.max_concurrent, self.requests_per_minute)

    def token_limits(self) -> Parameters:
        """Returns each limit that the user set, by the name that it was given."""
        given = {"max_tokens": self.max_tokens, **self.extra_body}
        return {name: given[name] for name in TOKEN_LIMITS if given.get(name) is not None}

    def nominal_cost(self, usage: Usage) -> float | None:
        """Returns the multiplier times the millions of tokens. This ranks models, and is not dollars."""
        return None if self.multiplier is None else NOMINAL_PRICE.times(self.multiplier).of(usage)

    @property
    def key_variable(self) -> str | None:
        """The variable whose key is sent. Unless it is named, OpenAI's goes only to OpenAI or to OPENAI_BASE_URL."""
        if self.api_key_env or not self.base_url:
            return self.api_key_env
        is_ambient = self.base_url.rstrip("/") == _if_set("OPENAI_BASE_URL").rstrip("/")
        return OPENAI_KEY_ENV if is_ambient or is_openai(self.base_url) else None

    @property
    def sets_authorization(self) -> bool:
        return "authorization" in map(str.lower, self.extra_headers)

    def api_key(self) -> str:
        """The key is empty for a server that needs none."""
        if not (variable := self.key_variable):
            return ""
        is_optional = variable == OPENAI_KEY_ENV and (self.sets_authorization or not is_openai(self.base_url or ""))
        return self._variable(variable, None if is_optional else "set it, or name another variable or endpoint")

    def headers(self) -> dict[str, str]:
        """Returns `extra_headers`, with the values of the variables that they name."""
        return {
            name: _VARIABLE.sub(lambda found: self._variable(found[1], "set it, since extra_headers names it"), value)
            for name, value in self.extra_headers.items()
        }

    def _variable(self, name: str, if_unset: str | None) -> str:
        value = _if_set(name)
        if if_unset and not value:
            raise SetupError(f"{self.name}: {name} is not set; {if_unset}")
        if not (value.isascii() and value.isprintable()):
            raise SetupError(f"{self.name}: {name} holds characters that no key has; set it again")
        return value

    def model_post_init(self, context: Any) -> None:
        variables = [self.api_key_env or OPENAI_KEY_ENV, *_VARIABLE.findall(" ".join(self.extra_headers.values()))]
        remember([*url_secrets(self.base_url or ""), *secrets_in([self.extra_headers, self.extra_body])], variables)

    def public(self) -> "Model":
        """Returns a copy that is safe to store. Header values are left out: any of them could be a key."""
        return self.model_copy(
            update={
                "base_url": self.base_url and public_url(self.base_url),
                "extra_headers": dict.fromkeys(self.extra_headers, HIDDEN),
                "extra_body": public_json(self.extra_body),
                "system_text": self.system_text and hide(self.system_text),
                "members": {role: member.public() for role, member in self.members.items()},
            }
        )


class Checked(BaseModel):
    """What a model's first call showed."""

    parameters: Parameters
    api: Api = "chat"
    gives_finish_reason: bool = False
    """Some servers never say why a reply ended. From one that does, a reply that does not say so broke off."""
    refused: list[str] = []
    """What else the model does not take: the system role, `stream_options` or keywords of a schema."""
    adapted: list[str] = []
    """What was done about all that, in words."""
    usage: Usage = Usage()


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.scheme in ("http", "https") and parts.hostname and parts.port != 0)
    except ValueError:
        return False


def _if_set(variable: str) -> str:
    return os.environ.get(variable, "").strip()
