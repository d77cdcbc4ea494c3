"""What one episode used of each model, and the few exchanges that may be worth reading afterwards."""

import contextlib
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from llm_economist.calls.call import Call, Completion, Usage
from llm_economist.calls.model import Model
from llm_economist.calls.prices import ListPriced
from llm_economist.core.answers import Answer
from llm_economist.core.results import Breach
from llm_economist.errors import SetupError
from llm_economist.players.cut_prompts import PromptSize, cut_at


class Exchange(NamedTuple):
    call: Call
    completion: Completion
    unusable: str | None
    """Why the reply could not be used, or None if it was used."""


@dataclass
class ModelReceipt:
    """This is one model's part of a receipt."""

    receipt: "Receipt"
    failed_tries: list[Usage] = field(default_factory=list)
    prompt_sizes: set[PromptSize] = field(default_factory=set)
    _of_replies: Usage = field(default_factory=Usage)
    _list_priced: dict[tuple[str | None, str | None], tuple[Usage, int]] = field(default_factory=dict)
    """The usage and the tokens written to a cache, by who answered and at which tier."""

    @property
    def usage(self) -> Usage:
        """The sum is the same in whatever order the tries failed."""
        return sum(sorted(self.failed_tries, key=lambda usage: usage.cost_usd or 0), self._of_replies)

    def list_priced(self, model: Model) -> list[ListPriced]:
        """Returns none once the user has given the model a price, which then holds for its earlier replies too."""
        where: dict[str, Any] = {"model": model.model, "base_url": model.public().base_url}
        return [
            ListPriced(**where, served_by=served_by, service_tier=tier, usage=usage, written_tokens=written)
            for (served_by, tier), (usage, written) in self._list_priced.items()
            if not model.price
        ]

    def add(self, by_seat: Sequence[Sequence[Exchange]]) -> None:
        """Counts the exchanges of one round."""
        for made in by_seat:
            for exchange in made:
                self._count(exchange)
                self.receipt.note(exchange)
        seconds = (sum(e.completion.seconds for e in made if e.completion.from_journal) for made in by_seat)
        self.receipt.journal_seconds += max(seconds)

    def _count(self, exchange: Exchange) -> None:
        usage = exchange.completion.usage
        self._of_replies += usage
        if (reply := exchange.completion).is_list_priced:
            used, written = self._list_priced.get(key := (reply.served_by, reply.service_tier), (Usage(), 0))
            self._list_priced[key] = used + usage, written + reply.written_tokens
        if usage.input_tokens and exchange.completion.served_by:  # an agent may send its model anything
            self.prompt_sizes.add(PromptSize(len(exchange.call.prompt), usage.input_tokens))


@dataclass
class Receipt:
    listener: Callable[[Exchange], None] | None = None
    by_model: dict[str, ModelReceipt] = field(default_factory=dict)
    served_by: Counter[str] = field(default_factory=Counter)
    known_cost: float = 0
    """What the replies came to whose cost is known."""
    efforts: Counter[str] = field(default_factory=Counter)
    """How many replies named each reasoning effort."""
    reasoning_tokens: int | None = None
    """The sum over the replies that count them. None if no reply does."""
    journal_seconds: float = 0
    """How long the replies that came from a journal once took."""
    call_times: Counter[int] = field(default_factory=Counter)
    """How many calls took so many milliseconds. Times have two significant digits, so that this stays small."""
    timed_out: int = 0
    breaches: list[Breach] = field(default_factory=list)
    """These stand even if the episode then ends in an error."""
    first_unusable: dict[tuple[Hashable, str, str], Exchange] = field(default_factory=dict)
    """There is one for each conversation, kind of question and reason."""
    last_usable: dict[Hashable, Exchange] = field(default_factory=dict)
    """There is one for each topic."""

    @property
    def usage(self) -> Usage:
        return sum((part.usage for part in self.by_model.values()), Usage())

    def of_model(self, model: str) -> ModelReceipt:
        return self.by_model.setdefault(model, ModelReceipt(self))

    def note(self, exchange: Exchange) -> None:
        call, completion, unusable = exchange
        self.call_times[round(float(f"{1000 * completion.seconds:.2g}"))] += 1
        self.known_cost += completion.usage.cost_usd or 0
        if completion.served_by:
            self.served_by[completion.served_by] += 1
        if completion.effort:
            self.efforts[completion.effort] += 1
        if completion.reasoning_tokens is not None:
            self.reasoning_tokens = (self.reasoning_tokens or 0) + completion.reasoning_tokens
        question, conversation = call.question, call.question.conversation(call.seat)
        if isinstance(reading := completion.reading, Answer):
            with contextlib.suppress(Exception):  # a rule that raises is reported when the answer is scored
                self.breaches += question.breaches(reading)
        if not unusable:
            self.last_usable[question.topic(call.seat)] = exchange
        elif question.answer.is_asked_again:
            self.first_unusable.setdefault((conversation, question.kind, unusable), exchange)
        if self.listener:
            self.listener(exchange)

    def require_whole_prompts(self) -> None:
        """Raises `SetupError` if a server cut the prompts, since the score is then not the model's."""
        for model, part in self.by_model.items():
            if tokens := cut_at(part.prompt_sizes):
                error = SetupError(
                    f"{model}: the server cuts long prompts, since its count stayed at {tokens:,} tokens while they "
                    f"grew to {max(part.prompt_sizes).chars:,} characters; raise its context size (Ollama: "
                    "OLLAMA_CONTEXT_LENGTH) or lower --econ-history-len, and start a new run"
                )
                error.culprit = model
                raise error

    def note_timeout(self) -> None:
        self.timed_out += 1
