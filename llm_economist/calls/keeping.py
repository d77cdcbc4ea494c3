"""Reads a reply, and makes it fit to store and to show."""

from collections.abc import Sequence
from dataclasses import replace

from llm_economist.calls.call import MAX_REPLY_CHARS, Completion
from llm_economist.core.answers import Answer
from llm_economist.core.questions import Question
from llm_economist.secrets import hide
from llm_economist.text import shortened

MAX_REASONING_CHARS = 8_000
MAX_STDERR_CHARS = 2_000
MAX_TRACE_CHARS = 20_000


def fit_to_keep(completion: Completion, question: Question) -> Completion:
    """The reply is read first, so that hiding cannot change the answer. Cuts come last, as one could halve a key."""
    reading = completion.read(question.answer)
    return replace(
        completion,
        reading=question.without_secrets(reading) if isinstance(reading, Answer) else reading,
        text=shortened(hide(completion.text), MAX_REPLY_CHARS),
        reasoning=shortened(hide(completion.reasoning), MAX_REASONING_CHARS),
        stderr=hide(completion.stderr)[-MAX_STDERR_CHARS:],
        trace=_shortened_trace([hide(entry) for entry in completion.trace]),
    )


def _shortened_trace(entries: Sequence[str]) -> tuple[str, ...]:
    if sum(map(len, entries)) <= MAX_TRACE_CHARS:
        return tuple(entries)
    return tuple(shortened(entry, MAX_TRACE_CHARS // len(entries)) for entry in entries)
