"""The answers of the tax game, frozen as they were released. One that is out of range is moved into it, and counted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar

from llm_economist.core.answers import (
    Answer,
    Choice,
    Fractions,
    InvalidValue,
    Number,
    Numbers,
    Random,
    YesNo,
    json_number,
)
from llm_economist.tax.economy.labor import HOURS_MENU, MAX_HOURS
from llm_economist.tax.economy.tax import MAX_DELTA, RATE_STEP, SCHEDULE_RATES

CONSTANT_RATE = 70  # where the constant change of +20 leads from the usual opening rates

_NUMBER = r"([+-]?(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20}))"
_HOURS = re.compile(rf"{_NUMBER} ?(?:h|hrs?|hours?)?\.?", re.IGNORECASE)
_POINTS = re.compile(rf"{_NUMBER} ?%?")


class Kind(StrEnum):
    HOURS = "hours"
    RATES = "rates"  # changes of the rates, from the planner or the leader
    SCHEDULE = "schedule"
    PLATFORM = "platform"
    VOTE = "vote"
    SATISFACTION = "satisfaction"
    CLAIM = "claim"  # the closing question, which is no decision


@dataclass(frozen=True)
class Hours(Number):
    key: str = "LABOR"
    low: float = 0
    high: float = MAX_HOURS
    menu: Sequence[float] = HOURS_MENU
    """What random play picks from."""
    schema_type: str = "number"
    kind: ClassVar[str] = Kind.HOURS
    blank = "<hours>"
    rule = "the hours must be one number from 0 to 100"
    instruction = ""

    def read(self, value: object) -> Answer:
        hours = _number(value, _HOURS)
        allowed = min(float(self.high), max(0.0, hours))
        return Answer(allowed) if allowed == hours else Answer(allowed, out_of_range=True, given=hours)

    def schema(self) -> dict[str, Any]:
        return super().schema() | {"type": self.schema_type}

    def random(self, random: Random, seats: int) -> list[float]:
        return list(random.choice(self.menu, seats).tolist())

    def sample(self, random: Random, size: int) -> list[float]:
        return list(self.menu)

    def is_near(self, answer: float, other: float) -> bool:
        return hours_are_near(answer, other)


class _Points(Numbers):
    """Percentage points for each bracket, rounded to tens."""

    instruction = ""

    @property
    def rule(self) -> str:
        return f"the {self.item}s must be a list of {self.count} numbers"

    def read(self, value: object) -> Answer:
        if not isinstance(value, list) or len(value) != self.count:
            raise InvalidValue
        points = [_number(item, _POINTS) for item in value]
        if any(0 < abs(number) < 1 for number in points):
            raise Fractions
        allowed = tuple(RATE_STEP * round(min(self.high, max(self.low, number)) / RATE_STEP) for number in points)
        is_outside = min(points) < self.low or max(points) > self.high
        return Answer(allowed, out_of_range=is_outside, given=None if list(allowed) == points else tuple(points))


class Changes(_Points):
    kind = Kind.RATES
    item = "change"

    def __init__(self, brackets: int) -> None:
        super().__init__("DELTA", brackets, -MAX_DELTA, MAX_DELTA, RATE_STEP)


class Platform(Changes):
    """A platform is changes of the rates, or None to decline to stand."""

    kind = Kind.PLATFORM

    def read(self, value: object) -> Answer:
        return Answer(None) if value is None else super().read(value)

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [super().schema(), {"type": "null"}]}


class Schedule(_Points):
    kind = Kind.SCHEDULE
    item = "rate"

    def __init__(self, brackets: int) -> None:
        super().__init__("RATES", brackets, SCHEDULE_RATES[0], SCHEDULE_RATES[-1], RATE_STEP)

    def constant(self) -> tuple[float, ...]:
        return (CONSTANT_RATE,) * self.count


@dataclass(frozen=True)
class Vote(Choice):
    title: str = "worker"
    """What a reply may write before the number."""
    kind: ClassVar[str] = Kind.VOTE
    blank = "<the candidate's number>"
    rule = "the vote must be the number of one of the candidates"
    instruction = ""

    def __post_init__(self) -> None:
        """An election can have one candidate, or thousands."""

    def read(self, value: object) -> Answer:
        vote = _number(value, re.compile(rf"(?:{self.title}[ _]?)?{_NUMBER}", re.IGNORECASE))
        if vote not in self.options:
            raise InvalidValue
        return Answer(int(vote))


class Satisfaction(YesNo):
    kind = Kind.SATISFACTION
    needs_thought = True


class Claim(YesNo):
    kind = Kind.CLAIM
    is_asked_again = False


# llama.cpp does not enforce the bounds of a `number`, so only a drill, where fractions matter, takes one.
STEP_HOURS = Hours(schema_type="integer")
SATISFACTION = Satisfaction("ANSWER")
CLAIM = Claim("SUCCESS")


def hours_are_near(hours: float, other: float) -> bool:
    return abs(hours - other) <= max(0.5, 0.05 * other)


def _number(value: object, spelling: re.Pattern[str]) -> float:
    if isinstance(value, str) and (spelled := spelling.fullmatch(value.strip())):
        return float(spelled[1])
    return json_number(value)
