"""The ways in which a reply can hold no answer. Each wording has its own sentence for each."""

from enum import Enum, auto


class Problem(Enum):
    CUT_OFF = auto()
    STILL_REASONING = auto()
    REFUSAL = auto()
    EMPTY = auto()
    TOO_LONG = auto()
    NO_KEY = auto()
    BULLET = auto()
    TWO_ANSWERS = auto()
    FRACTIONS = auto()
    NEVER_CLOSED = auto()
    NOT_JSON = auto()
    INVALID_VALUE = auto()


_REASONS = {
    "truncated": (Problem.CUT_OFF, Problem.STILL_REASONING),
    "refused": (Problem.REFUSAL,),
    "empty": (Problem.EMPTY,),
    "too long": (Problem.TOO_LONG,),
    "no answer": (Problem.NO_KEY,),
    "ambiguous": (Problem.BULLET, Problem.TWO_ANSWERS, Problem.FRACTIONS),
    "malformed": (Problem.NEVER_CLOSED, Problem.NOT_JSON),
    "invalid value": (Problem.INVALID_VALUE,),
}


class Unusable(Exception):
    """A reply that holds no answer. `reason` is what the reports count it under."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.reason = next(reason for reason, problems in _REASONS.items() if problem in problems)
        super().__init__(self.reason)

    @classmethod
    def for_flaw(cls, flaw: str) -> "Unusable":
        """A flaw is a reason that shows before the text is read."""
        return cls(_REASONS[flaw][0])
