"""The public `Problem`. It refuses a wrong value as it is made, so the traceback shows the line."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from llm_economist.core.answers import AnswerType, InvalidValue, whole_number
from llm_economist.core.fields import Fields
from llm_economist.text import UNSENDABLE, printable

MAX_TEXT_CHARS = MAX_DATA_CHARS = 50_000
MAX_LEVEL = 100
MAX_LINE_CHARS = 200
MAX_PAYOFF = 1e15
ROUNDING = 1e-6  # how far a score may stray past 0 or 1


@dataclass(frozen=True, eq=False)
class Problem:
    """One situation of a drill, one case or one move of a game: what is asked, and how an answer is judged.

    The functions get an answer as it was read: a float for `Number`, a tuple for `Numbers`, one of the options for
    `Choice`, a bool for `YesNo`, and a dict for a list of fields.
    """

    text: str
    """All that the model is told. The valid answers and the format of a reply are added to it."""
    answer: AnswerType[Any]
    best: Any
    score: Callable[[Any], float] | None = None
    """From 0 to 1. By default 1 for the best answer (a number within 1% of it), and otherwise 0."""
    mistakes: Mapping[str, Any] = field(default_factory=dict)
    """What each of the drill's mistakes would answer. Leave out one that cannot be made here."""
    data: Mapping[str, Any] = field(default_factory=dict)
    """JSON values, which a function gets as `turn.data` and a command as `ECON_DATA`."""
    level: int | None = None
    """How hard it is, for results by level."""
    chance: float | None = None
    """The score of random play. By default, the mean score of seeded random answers."""
    _: KW_ONLY
    recognise: Mapping[str, Callable[[Any], bool]] = field(default_factory=dict)
    """For a mistake that has many answers, whether an answer is one of them."""
    learner: Any = None
    """What `scripted:learner` answers, if the text leads only near to the best."""
    id: str | None = None
    """What one of `Cases` is known by."""
    never: Mapping[str, Callable[[Any], bool]] = field(default_factory=dict)
    """For each rule that must never be broken, whether an answer breaks it."""
    payoff: Callable[[Any], float] | None = None
    """What an answer earns, in the cell's unit."""

    def __post_init__(self) -> None:
        _check_text(self.text)
        if isinstance(self.answer, list | tuple):
            object.__setattr__(self, "answer", Fields(self.answer))
        if not isinstance(self.answer, AnswerType):
            raise TypeError(
                f"answer must be a Number, Numbers, Choice, YesNo or a list of them, not {self.answer!r:.80}"
            )
        for name in ("score", "payoff"):
            if (function := getattr(self, name)) is not None and not callable(function):
                raise TypeError(f"{name} must be a function of the answer, not {function!r:.80}")
        for name in ("mistakes", "data", "recognise", "never"):
            require_mapping(name, getattr(self, name))
        for name, rule in self.never.items():
            require_line("the name of a rule in never", name)
            if not callable(rule):
                raise TypeError(f"never[{name!r}] must be a function of the answer, not {rule!r:.80}")
        for name, rule in self.recognise.items():
            if name not in self.mistakes or not callable(rule):
                raise ValueError(f"recognise[{name!r}] must be a function, for one of the problem's mistakes")
        tidied = {
            "best": self._valid("best", self.best),
            "mistakes": {name: self._valid(f"mistakes[{name!r}]", wrong) for name, wrong in self.mistakes.items()},
            "id": None if self.id is None else _as_id(self.id),
            "data": _as_json(self.data),
            "level": None if self.level is None else whole_number("level", self.level, 0, MAX_LEVEL),
            "chance": None if self.chance is None else _share("chance", self.chance),
            "learner": None if self.learner is None else self._valid("learner", self.learner),
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)

    def score_of(self, answer: Any) -> float:
        if self.score is None:
            return float(self.answer.is_near(answer, self.best))
        try:
            return _share("a score", self.score(answer))
        except Exception as error:
            error.add_note(f"The answer being scored was {answer!r:.200}.")
            raise

    def payoff_of(self, answer: Any) -> float | None:
        return None if self.payoff is None else finite_payoff(self.payoff(answer))

    def rules_broken_by(self, answer: Any) -> list[str]:
        return [name for name, is_broken_by in self.never.items() if is_broken_by(answer)]

    def answer_with(self, mistake: str | None) -> Any:
        """Returns what this mistake would answer, or the best answer where it cannot be made."""
        return self.best if mistake is None else self.mistakes.get(mistake, self.best)

    def accepts(self, answer: Any) -> bool:
        try:
            self.answer.read(_plain(answer))
        except InvalidValue:
            return False
        return True

    def mistakes_in(self, answer: Any) -> list[str]:
        """Returns the mistakes that would give this answer."""
        return [
            name
            for name, wrong in self.mistakes.items()
            if self.answer.is_near(answer, wrong) or (name in self.recognise and self.recognise[name](answer))
        ]

    def _valid(self, name: str, answer: Any) -> Any:
        """Returns the answer as it would be read from a reply, but a whole number stays one."""
        plain = _plain(self.answer.completed(answer))
        try:
            value = self.answer.read(plain).value
        except InvalidValue:
            raise ValueError(f"{name} is {plain!r:.200}, but {self.answer.rule}") from None
        return _keeping_ints(value, plain)


def _keeping_ints(value: Any, given: Any) -> Any:
    if isinstance(value, dict):
        return {key: _keeping_ints(inner, given[key]) for key, inner in value.items()}
    return given if isinstance(value, float) and isinstance(given, int) else value


def finite_payoff(payoff: object) -> float:
    if isinstance(payoff, bool) or not isinstance(payoff, Real | Decimal) or not abs(float(payoff)) <= MAX_PAYOFF:
        raise ValueError(f"a payoff must be a finite number within ±{MAX_PAYOFF:g}, not {payoff!r:.80}")
    return float(payoff)


def require_line(what: str, text: object) -> None:
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_LINE_CHARS or printable(text) != text:
        raise ValueError(f"{what} must be one line of 1 to {MAX_LINE_CHARS} characters, not {text!r:.80}")


def _as_id(name: object) -> str:
    """A table that is read with pandas gives whole numbers."""
    name = str(name) if isinstance(name, Integral) else name
    require_line("id", name)
    return str(name).strip()


def _check_text(text: object) -> None:
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"text must be a string that is not empty, not {text!r:.80}")
    if len(text) > MAX_TEXT_CHARS:
        raise ValueError(f"text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}")
    if unsendable := re.search(UNSENDABLE, text):
        raise ValueError(f"text holds the character {unsendable[0]!a}, which cannot be sent")


def require_mapping(name: str, value: object) -> None:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict, not {value!r:.80}")


def _builtin(value: object) -> object:
    if isinstance(value, Decimal):
        return float(value)
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _plain(answer: object) -> object:
    """Returns it with lists for any sequence, and Python's numbers for NumPy's and for a `Decimal`."""
    if isinstance(answer, dict):
        return {key: _plain(value) for key, value in answer.items()}
    if type(answer) in (int, float, str):
        return answer
    plain = np.asarray(answer, dtype=object).tolist()
    return [_builtin(item) for item in plain] if isinstance(plain, list) else _builtin(plain)


def _as_json(data: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a copy, as an agent will get it."""

    def from_numpy(value: object) -> object:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        raise TypeError(f"it holds a {type(value).__name__}")

    try:
        text = json.dumps(dict(data), allow_nan=False, default=from_numpy)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"data must be JSON: {error}") from None
    if len(text) > MAX_DATA_CHARS:
        raise ValueError(f"data has {len(text):,} characters as JSON, and the limit is {MAX_DATA_CHARS:,}")
    return dict(json.loads(text))


def _share(name: str, value: object) -> float:
    number = _builtin(value)
    if not isinstance(number, Real) or not -ROUNDING <= float(number) <= 1 + ROUNDING:
        raise ValueError(f"{name} must be a number from 0 to 1, not {number!r:.80}")
    return min(1.0, max(0.0, float(number)))
