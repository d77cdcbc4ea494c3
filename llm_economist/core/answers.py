"""Types of answer. Each owns its key, its format, its reader, its schema, its complaint and its scripted answers.

The four here are public. Their sentences are frozen like a wording: a journal answers only the prompts that it was
recorded with. They never change an answer to make it fit. A kind of cell may bring others, which do.
"""

import functools
import json
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from llm_economist.text import is_line

MAX_COUNT = 200
MAX_OPTIONS, MAX_OPTION_CHARS = 200, 200
MAX_MAGNITUDE = 1e15
MOST_STEPS_IN_A_SCHEMA = 100
NEAR = 0.01
THOUGHT_KEY = "thought"

Random = np.random.RandomState
Value = TypeVar("Value")

_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")
_AS_PEOPLE_WRITE = re.compile(
    r"(?P<sign>[+-]?)(?P<currency>(?:US)?\$|[€£¥]|USD|EUR|GBP)? ?(?P<late_sign>-?)"
    r"(?P<digits>(?:[1-9]\d{0,2}(?:,\d{3}){1,5}|\d{1,20})(?:\.\d{0,30})?|\.\d{1,30})(?P<exponent>e[+-]?\d{1,2})?"
    r" ?(?:(?P<percent>%|percent)|(?P<unit>[$€£¥]|USD|EUR|GBP|dollars?|euros?|pounds?|units?|hours?))?\.?",
    re.IGNORECASE | re.ASCII,
)
_DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


class Answer(NamedTuple):
    value: Any
    usable: bool = True
    out_of_range: bool = False
    problems: tuple[str, ...] = ()
    """Why each reply that came before the answer, or instead of one, could not be used."""
    reasked: bool = False
    given: Any = None
    """What the reply said, if that had to be rounded or moved into range to give `value`."""
    broken_rules: tuple[str, ...] = ()
    """The rules that it broke before a secret in it was hidden, which `value` may no longer show."""
    marks: tuple[float, str | None, float | None] | None = None
    """Its score, its mistake and its payoff before a secret in it was hidden."""


class InvalidValue(ValueError):
    """A value that is no answer of that type."""


class Fractions(InvalidValue):
    """Percentage points that seem to be written as 0.1 for 10."""


class AnswerType(ABC, Generic[Value]):
    key: str
    """What a reply gives the answer under."""
    kind: ClassVar[str]
    """The label under which its questions are counted and journalled."""
    is_asked_again: ClassVar[bool] = True
    """Whether an unusable reply gets another attempt."""
    item: ClassVar[str] = "number"
    """What one number in it is called."""
    needs_thought: ClassVar[bool] = False
    """Whether a reply is always asked to give its reason first."""
    may_be_bare: ClassVar[bool] = True
    """Whether a reply may be the value alone, with no object around it."""
    is_free_text: ClassVar[bool] = False
    """Whether it is the model's own words, which are compared with nothing."""

    @property
    def parts(self) -> "Sequence[AnswerType[Any]]":
        """The type for each key of a reply."""
        return (self,)

    @property
    def keys(self) -> list[str]:
        return [part.key for part in self.parts]

    @property
    def members(self) -> str:
        """Returns each key with its blank, as the format that a prompt shows has them."""
        return ", ".join(f'"{part.key}": {part.blank}' for part in self.parts)

    @property
    @abstractmethod
    def blank(self) -> str:
        """What takes the answer's place in the format that a prompt shows."""

    @property
    @abstractmethod
    def rule(self) -> str:
        """What a valid answer is. It is the complaint about an invalid one."""

    @property
    def instruction(self) -> str:
        """What follows a drill's text."""
        return f"\n{self.rule}."

    @abstractmethod
    def read(self, value: object) -> Answer:
        """The answer that a JSON value means, or `InvalidValue`."""

    def of_parts(self, parts: Mapping[str, Answer]) -> Answer:
        """The whole answer, given what each of `parts` has read, by its key."""
        return parts[self.key]

    def completed(self, value: Any) -> Any:
        """A program's answer, with what it may leave out filled in."""
        return value

    def with_text(self, value: Value, change: Callable[[str], str]) -> Value:
        """The same answer, with any free text in it changed."""
        return value

    @abstractmethod
    def schema(self) -> dict[str, Any]: ...

    @abstractmethod
    def random(self, random: Random, seats: int) -> list[Value]: ...

    @abstractmethod
    def constant(self) -> Value: ...

    def sample(self, random: Random, size: int) -> list[Value]:
        """Answers whose mean score is that of random play."""
        return self.random(random, size)

    def edge_cases(self, best: Value) -> list[Value]:
        """Answers that random play would miss, and at which a score tends to go wrong."""
        return []

    def is_near(self, answer: Value, other: Value) -> bool:
        """Whether `answer` counts as `other`."""
        return answer == other


@dataclass(frozen=True)
class Number(AnswerType[float]):
    """A number from `low` to `high`."""

    key: str
    low: float
    high: float
    kind: ClassVar[str] = "number"

    def __post_init__(self) -> None:
        check_key(self.key)
        _set_range(self)

    @property
    def blank(self) -> str:
        return "<number>"

    @property
    def rule(self) -> str:
        return f"{self.key} must be one number from {plain(self.low)} to {plain(self.high)}"

    def read(self, value: object) -> Answer:
        return Answer(_number_within(value, self.low, self.high))

    def schema(self) -> dict[str, Any]:
        return {"type": "number", "minimum": self.low, "maximum": self.high}

    def random(self, random: Random, seats: int) -> list[float]:
        return list(random.uniform(self.low, self.high, seats).tolist())

    def constant(self) -> float:
        return self.high

    def edge_cases(self, best: float) -> list[float]:
        close = [best + sign * (self.high - self.low) / 10**digits for sign in (-1, 1) for digits in (2, 3, 4)]
        return [float(number) for number in (self.low, self.high, 0, *close) if self.low <= number <= self.high]

    def is_near(self, answer: float, other: float) -> bool:
        return _is_near(answer, other)


@dataclass(frozen=True)
class Numbers(AnswerType[tuple[float, ...]]):
    """`count` numbers from `low` to `high`. With a `step`, each is `low` plus a whole number of steps."""

    key: str
    count: int
    low: float
    high: float
    step: float | None = None
    kind: ClassVar[str] = "numbers"

    def __post_init__(self) -> None:
        check_key(self.key)
        _set_range(self)
        object.__setattr__(self, "count", whole_number("count", self.count, 1, MAX_COUNT))
        if self.step is not None:
            object.__setattr__(self, "step", _finite("step", self.step))
            if not (self.high - self.low) / 1e9 <= self.step <= self.high - self.low:
                raise ValueError(f"step must fit from 1 to a billion times between low and high, not be {self.step}")

    @property
    def blank(self) -> str:
        return f"[{', '.join([f'<{self.item}>'] * self.count)}]"

    @property
    def rule(self) -> str:
        numbers = f"{self.count} numbers" if self.count > 1 else "one number"
        steps = f", in steps of {plain(self.step)}" if self.step else ""
        return f"{self.key} must be a list of {numbers} from {plain(self.low)} to {plain(self.high)}{steps}"

    def read(self, value: object) -> Answer:
        if not isinstance(value, list) or len(value) != self.count:
            raise InvalidValue
        return Answer(tuple(self._on_a_step(_number_within(item, self.low, self.high)) for item in value))

    def schema(self) -> dict[str, Any]:
        is_whole = isinstance(self.step, int) and isinstance(self.low, int)
        item: dict[str, Any] = {"type": "integer" if is_whole else "number"}
        if self.step and self._steps < MOST_STEPS_IN_A_SCHEMA:
            item["enum"] = [self._after(steps) for steps in range(self._steps + 1)]
        else:
            item |= {"minimum": self.low, "maximum": self.high}
        return {"type": "array", "items": item, "minItems": self.count, "maxItems": self.count}

    def random(self, random: Random, seats: int) -> list[tuple[float, ...]]:
        if self.step is None:
            return list(map(tuple, random.uniform(self.low, self.high, (seats, self.count)).tolist()))
        return [tuple(map(self._after, row)) for row in random.choice(self._steps + 1, (seats, self.count)).tolist()]

    def constant(self) -> tuple[float, ...]:
        return (self._after(self._steps) if self.step else self.high,) * self.count

    def edge_cases(self, best: tuple[float, ...]) -> list[tuple[float, ...]]:
        return [(self.low,) * self.count, self.constant()]

    def is_near(self, answer: tuple[float, ...], other: tuple[float, ...]) -> bool:
        return answer == other if self.step else all(map(_is_near, answer, other))

    @property
    def _steps(self) -> int:
        assert self.step
        return int((self.high - self.low) / self.step + 1e-6)

    def _after(self, steps: int) -> float:
        assert self.step
        return min(self.high, round(self.low + steps * self.step, 12))

    def _on_a_step(self, number: float) -> float:
        if self.step is None:
            return number
        nearest = self._after(min(self._steps, round((number - self.low) / self.step)))
        if abs(number - nearest) > 1e-6 * self.step:
            raise InvalidValue
        return nearest


@dataclass(frozen=True)
class Choice(AnswerType[Any]):
    """One of `options`, which are strings or whole numbers. Case and the encoding of accents are ignored."""

    key: str
    options: Sequence[str | int]
    kind: ClassVar[str] = "choice"

    def __post_init__(self) -> None:
        check_key(self.key)
        if isinstance(self.options, str | set | frozenset):  # a set's order changes from one process to the next
            raise TypeError(f"options must be a list, not a {type(self.options).__name__}")
        if not 2 <= len(self.options) <= MAX_OPTIONS:
            raise ValueError(f"there must be from 2 to {MAX_OPTIONS} options, not {len(self.options):,}")
        object.__setattr__(self, "options", tuple(map(_option, self.options)))
        if len(set(map(_spelling, self.options))) < len(self.options):
            raise ValueError(f"the options must differ in more than case: {self.options}")

    @property
    def blank(self) -> str:
        return "<option>"

    @property
    def rule(self) -> str:
        return f"{self.key} must be one of {', '.join(json.dumps(one, ensure_ascii=False) for one in self.options)}"

    def read(self, value: object) -> Answer:
        options, spelling = self._by_spelling, _spelling(value)
        for candidate in (spelling, spelling.removesuffix(".")):
            if candidate in options:
                return Answer(options[candidate])
        raise InvalidValue

    def schema(self) -> dict[str, Any]:
        types = sorted({"string" if isinstance(option, str) else "integer" for option in self.options})
        return {"type": types if len(types) > 1 else types[0], "enum": list(self.options)}

    def random(self, random: Random, seats: int) -> list[Any]:
        return [self.options[place] for place in random.choice(len(self.options), seats).tolist()]

    def constant(self) -> Any:
        return self.options[0]

    def sample(self, random: Random, size: int) -> list[Any]:
        return list(self.options)

    @functools.cached_property
    def _by_spelling(self) -> dict[str, str | int]:
        return {_spelling(option): option for option in self.options}


@dataclass(frozen=True)
class YesNo(AnswerType[bool]):
    """Yes or no, as `True` or `False`."""

    key: str
    kind: ClassVar[str] = "yes_no"

    def __post_init__(self) -> None:
        check_key(self.key)

    @property
    def blank(self) -> str:
        return '<"YES" or "NO">'

    @property
    def rule(self) -> str:
        return 'the answer must be "YES" or "NO"'

    @property
    def instruction(self) -> str:
        return ""

    def read(self, value: object) -> Answer:
        word = value.strip(" .!").upper() if isinstance(value, str) else value
        if word not in ("YES", "NO") and not isinstance(word, bool):
            raise InvalidValue
        return Answer(word in ("YES", True))

    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": ["YES", "NO"]}

    def random(self, random: Random, seats: int) -> list[bool]:
        return list(random.choice((True, False), seats).tolist())

    def constant(self) -> bool:
        return True

    def sample(self, random: Random, size: int) -> list[bool]:
        return [True, False]


def plain(number: float) -> str:
    """Writes a number with no exponent, and no needless zero."""
    return np.format_float_positional(number, trim="-")


def json_number(value: object) -> float:
    if not isinstance(value, int | float) or isinstance(value, bool) or not abs(value) < 1e300:  # nor is NaN less
        raise InvalidValue
    return float(value)


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def _number_within(value: object, low: float, high: float) -> float:
    if isinstance(value, str):
        written = _AS_PEOPLE_WRITE.fullmatch(value.strip())
        if not written or (written["sign"] and written["late_sign"]):
            raise InvalidValue
        if written["percent"] and max(-low, high) <= 1:  # "0.5%" could mean 0.5 or 0.005
            raise InvalidValue
        digits = written["digits"].replace(",", "")
        value = float(f"{written['sign']}{written['late_sign']}{digits}{written['exponent'] or ''}")
        is_amount = written["currency"] or written["unit"]
        could_be_thousands = _DOTTED_THOUSANDS.fullmatch(written["digits"]) and not written["exponent"]
        if could_be_thousands and (is_amount or low <= round(1000 * value) <= high):  # "1.200 €" could mean 1,200
            raise InvalidValue
    if not low <= (number := json_number(value)) <= high:
        raise InvalidValue
    return number


def _is_near(number: float, other: float) -> bool:
    return abs(number - other) <= NEAR * abs(other) + 1e-12


def _spelling(value: object) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", unicodedata.normalize("NFD", value.strip()).casefold())
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and abs(value) <= MAX_MAGNITUDE:
        return str(value)
    return plain(json_number(value))


def _option(option: object) -> str | int:
    if is_line(option, MAX_OPTION_CHARS):
        return str(option)
    if isinstance(option, Integral) and not isinstance(option, bool) and abs(int(option)) <= MAX_MAGNITUDE:
        return int(option)
    raise ValueError(
        f"an option must be a whole number or a line of 1 to {MAX_OPTION_CHARS} characters, not {option!r:.80}"
    )


def check_key(key: object) -> None:
    if not isinstance(key, str) or not _KEY.fullmatch(key):
        raise ValueError(f"a key must be a letter and then up to 39 letters, digits or underscores, not {key!r:.80}")
    if key.lower() == THOUGHT_KEY:
        raise ValueError("the key 'thought' is taken: a reply gives its working under it")


def _finite(name: str, value: object) -> float:
    """Returns it as a plain int or float, since NumPy's numbers cannot be written as JSON."""
    if not isinstance(value, Real) or isinstance(value, bool) or not abs(float(value)) <= MAX_MAGNITUDE:
        raise ValueError(f"{name} must be a number within ±{MAX_MAGNITUDE:g}, not {value!r:.80}")
    return int(float(value)) if float(value).is_integer() else float(value)


def _set_range(answer: Number | Numbers) -> None:
    for name in ("low", "high"):
        object.__setattr__(answer, name, _finite(name, getattr(answer, name)))
    if answer.low >= answer.high:
        raise ValueError(f"low must be below high, but they are {answer.low} and {answer.high}")


def written(answer: Any) -> str:
    """An answer of any type, for people to read."""
    if isinstance(answer, bool):
        return "YES" if answer else "NO"
    if isinstance(answer, str):
        return answer
    if isinstance(answer, Mapping):
        return ", ".join(f"{key} {written(value)}" for key, value in answer.items() if value != "")
    return f"[{', '.join(map(written, answer))}]" if isinstance(answer, Sequence) else f"{answer:.12g}"
