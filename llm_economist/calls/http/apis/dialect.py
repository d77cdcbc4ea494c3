"""What differs from one API to the next: its path, its body, its parameters' names, its replies and its streams."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from llm_economist.calls.http.apis.schemas import can_be_strict
from llm_economist.calls.model import Parameters


@dataclass
class Request:
    """A call in no API's terms. Its parameters have the names that econ.toml gives them."""

    model: str
    messages: list[dict[str, str]]
    parameters: Parameters
    schema: dict[str, Any] | None
    stream: bool
    refused: Sequence[str]

    def output_format(self) -> dict[str, Any]:
        """Returns the schema with its name, as both APIs take it, or {} where the format has no schema."""
        if self.schema is None:
            return {}
        return {"name": "reply", "strict": can_be_strict(self.schema), "schema": self.schema}


@dataclass
class Reading:
    """A reply in no API's terms."""

    text: str = ""
    reasoning: str = ""
    finish: str = ""
    """Why it ended, in the server's word. Empty if the server did not say."""
    native_finish: str = ""
    """The provider's own word for that, where a gateway passes it on."""
    is_refusal: bool = False
    calls_a_tool: bool = False


class Dialect(ABC):
    path: ClassVar[str]
    default_limit: ClassVar[Parameters]
    """The limit on a reply's tokens, where the user has set none."""
    last_event: ClassVar[re.Pattern[bytes]]
    """This is found in a stream once that holds the whole reply."""
    parameter_names: ClassVar[Mapping[str, str]] = {}
    """The server's name for each parameter that it does not know by ours."""

    @abstractmethod
    def body(self, request: Request) -> dict[str, Any]: ...

    @abstractmethod
    def read(self, body: dict[str, Any]) -> Reading | None:
        """Returns None if the body holds no reply that has ended."""

    @abstractmethod
    def join(self, events: Sequence[dict[str, Any]], is_done: bool) -> dict[str, Any]:
        """The body that the same call gives without a stream. `is_done` says whether `[DONE]` followed the events."""
