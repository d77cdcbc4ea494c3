"""One call to a model: what goes out, what comes back, and what it used."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from llm_economist.core.answers import Answer, AnswerType
from llm_economist.core.cell import Cell
from llm_economist.core.questions import Question
from llm_economist.core.unusable import ReplyError, Unusable
from llm_economist.errors import EconError, SetupError
from llm_economist.replies.reader import READER, read_object, read_reply
from llm_economist.replies.schema import reply_schema

MAX_REPLY_CHARS = 1_000_000
NO_MEMORY = "{}"
CHECK_CELL = "check"
"""The name of the cell in the one call that is made before a run."""

Amount = TypeVar("Amount", int, float)


def _plus(first: Amount | None, second: Amount | None) -> Amount | None:
    return None if first is None or second is None else first + second


@dataclass(frozen=True)
class Usage:
    """What calls used. None is unknown, and a sum with an unknown part is unknown."""

    calls: int = 0
    input_tokens: int | None = 0
    cached_tokens: int | None = 0
    output_tokens: int | None = 0
    cost_usd: float | None = 0.0
    requests: int | None = None
    """The model requests behind the calls. One for each, unless an agent reports otherwise."""

    def __post_init__(self) -> None:
        if self.requests is None:
            object.__setattr__(self, "requests", self.calls)

    def __add__(self, other: "Usage") -> "Usage":
        sums: Iterable[Any] = map(_plus, self.figures(), other.figures())
        return Usage(*sums)

    def __sub__(self, other: "Usage") -> "Usage":
        negated: Iterable[Any] = (figure and -figure for figure in other.figures())
        return self + Usage(*negated)

    @property
    def tokens(self) -> int | None:
        return _plus(self.input_tokens, self.output_tokens)

    def figures(self) -> tuple[Any, ...]:
        """Returns the figures in the order of the fields. `astuple` copies deeply, at ten times the cost."""
        return tuple(vars(self).values())


UNMETERED_CALL = Usage(1, None, None, None, None)
TIMED_OUT = Usage(0, None, None, None, None)
"""What a try used that timed out. It may be billed, so the caps count it as one more call, but no total does."""


@dataclass(frozen=True, eq=False)
class EpisodeId:
    """This names one playing of one episode."""

    cell: Cell
    seed: int
    repeat: int


class Call(NamedTuple):
    episode_id: EpisodeId
    question: Question
    seat: int
    attempt: int
    prompt: str
    memory: str = NO_MEMORY
    """What the seat's agent has noted so far, as JSON."""
    on_failed_try: Callable[[Usage], None] = lambda usage: None
    """This is told what each try used that was billed and gave no reply."""
    may_differ_by_machine: Callable[[], bool] = lambda: False
    """This says whether another processor could have made a slightly different prompt from the same replies."""

    def schema(self) -> dict[str, Any]:
        return reply_schema(self.question.answer, self.episode_id.cell.prompt_algo)


@dataclass
class Completion:
    """This is what one try brought back: a reply, or a fault with what it used."""

    text: str
    flaw: str | None = None
    """Why the text cannot be trusted, whatever it says: a reason such as "truncated" or "refused"."""
    usage: Usage = UNMETERED_CALL
    served_by: str | None = None
    seconds: float = 0.0
    reader: int = READER
    reading: Answer | ReplyError | None = None
    """The answer in the text, or why there is none. Once this is set, the text is only for people to look at."""
    is_dict: bool = False
    """Whether the text is the JSON of a dict that a function returned."""
    reasoning: str = ""
    stderr: str = ""
    trace: Sequence[str] = ()
    """What an agent reported of its steps: each text as it is, and any other value as JSON."""
    memory: str = NO_MEMORY
    written_tokens: int = 0
    """The part of the input that was written to a cache."""
    service_tier: str | None = None
    effort: str | None = None
    """The reasoning effort that the reply names, whether or not one was sent."""
    reasoning_tokens: int | None = None
    """The part of the output that was reasoning."""
    is_free: bool = False
    is_list_priced: bool = False
    """Whether its dollars came from the provider's list, and not from the endpoint, the agent or the user's price."""
    from_journal: bool = False
    fault: "Transient | EconError | TimeoutError | None" = None
    """Why this try gave no reply. Only what it used then counts."""
    used_no_tokens: bool = False
    """Whether its source counted no tokens. A source that does not count says the same, so the usage is unknown."""

    def read(self, answer: AnswerType[Any]) -> Answer | ReplyError:
        """Returns its reading. The text is read only if it has none yet."""
        if self.reading is not None:
            return self.reading
        if self.flaw:
            return Unusable.for_flaw(self.flaw).problem
        try:
            return read_object(answer, self.text) if self.is_dict else read_reply(answer, self.text)
        except Unusable as unusable:
            return unusable.problem


@dataclass(eq=False)
class Transient(Exception):
    """A fault that may pass if the call is made again."""

    message: str
    wait: float = 0
    throttled: bool = False
    """Whether it means that too many calls are in flight."""
    setup_hint: str | None = None
    """What to mend, for a fault that means a wrong set-up when it is the first thing a run meets."""
    if_it_lasts: EconError | None = None
    """What it means once the tries have run out."""
    needs_other_calls: bool = False
    """Whether it can pass only as other calls end, so that a call in flight alone need not wait long."""

    def __str__(self) -> str:
        return self.message


class RequestRefused(SetupError):
    """The endpoint rejected the request as written. The check adapts to that where it can."""

    def __init__(self, message: str, parameter: str = "", words: str = "") -> None:
        super().__init__(message)
        self.parameter = parameter
        self.words = words


class WrongApi(RequestRefused):
    """The endpoint says that this model does not speak chat completions."""


class Responder(Protocol):
    async def reply(self, call: Call) -> Completion: ...


def as_one_message(system_text: str | None, prompt: str) -> str:
    """Returns the one message for a model that takes no system message."""
    return prompt if system_text is None else f"{system_text}\n\n{prompt}"
