"""What an episode asks, and what it takes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from llm_economist.economy import Floats
from llm_economist.seats.history import History
from llm_economist.world import Outcome

PLANNER = -1
"""The planner's seat. Workers' seats count from 0."""


class Kind(StrEnum):
    """Each kind of question, with the type of its answer."""

    HOURS = "hours"  # float
    RATES = "rates"  # a delta for each bracket, from the planner or the leader
    PLATFORM = "platform"  # deltas, or None to decline
    VOTE = "vote"  # a candidate's seat
    SATISFACTION = "satisfaction"  # bool
    CLAIM = "claim"  # bool; the closing question, which is no decision


REPLY_KEYS = {
    Kind.HOURS: "LABOR",
    Kind.RATES: "DELTA",
    Kind.PLATFORM: "DELTA",
    Kind.VOTE: "LEADER",
    Kind.SATISFACTION: "ANSWER",
    Kind.CLAIM: "SUCCESS",
}


@dataclass(frozen=True)
class Question:
    """One question, put to all of `seats` at once."""

    kind: Kind
    step: int
    seats: Sequence[int]
    rates: Floats
    history: History
    leader: int | None = None
    platforms: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """Who stands, and on what."""
    pending: Outcome | None = None
    """The step that a satisfaction question is about."""


class Answer(NamedTuple):
    value: Any
    usable: bool = True
    out_of_range: bool = False
    problems: tuple[str, ...] = ()
    """Why each reply that came before the answer, or instead of one, could not be used."""
    reasked: bool = False


def seat_name(seat: int) -> str:
    return "planner" if seat == PLANNER else f"worker {seat}"
