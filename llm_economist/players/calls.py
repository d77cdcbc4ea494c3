"""One call to a model: what goes out, what comes back, and what it used."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from llm_economist.seats.extraction import after_thinking
from llm_economist.seats.questions import Question

MAX_REPLY_CHARS = 1_000_000

Amount = TypeVar("Amount", int, float)


def _plus(first: Amount | None, second: Amount | None) -> Amount | None:
    return None if first is None or second is None else first + second


@dataclass(frozen=True)
class Usage:
    """None is unknown, and a sum with an unknown part is unknown."""

    calls: int = 0
    input_tokens: int | None = 0
    cached_tokens: int | None = 0
    output_tokens: int | None = 0
    cost_usd: float | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            _plus(self.input_tokens, other.input_tokens),
            _plus(self.cached_tokens, other.cached_tokens),
            _plus(self.output_tokens, other.output_tokens),
            _plus(self.cost_usd, other.cost_usd),
        )


UNMETERED_CALL = Usage(1, None, None, None, None)


class Call(NamedTuple):
    question: Question
    seat: int
    attempt: int
    prompt: str


@dataclass
class Reply:
    text: str
    flaw: str | None = None
    """Why the text cannot be trusted, whatever it says: "truncated", "refused" or "too long"."""
    usage: Usage = UNMETERED_CALL
    served_by: str | None = None
    seconds: float = 0.0
    from_journal: bool = False

    def __post_init__(self) -> None:
        if len(self.text) > MAX_REPLY_CHARS:
            self.text = after_thinking(self.text)
        if len(self.text) > MAX_REPLY_CHARS:
            self.text, self.flaw = self.text[:1000], "too long"


class Transient(Exception):
    """A fault that may pass if the call is made again."""

    def __init__(
        self, message: str, *, wait: float = 0, throttled: bool = False, setup_hint: str | None = None
    ) -> None:
        super().__init__(message)
        self.wait = wait
        self.throttled = throttled
        self.setup_hint = setup_hint
        """What to mend, for a fault that means a wrong set-up when it is the first thing a run meets."""


class Transport(Protocol):
    async def send(self, prompt: str, schema: dict[str, Any] | None) -> Reply:
        """One try. Raises `Transient`, or an `EconError` for what trying again cannot mend."""


class Responder(Protocol):
    async def reply(self, call: Call) -> Reply: ...
