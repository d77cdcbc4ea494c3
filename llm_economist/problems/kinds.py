"""The public `Drill`, `Cases` and `Game`. Each refuses a wrong value as it is made, so the traceback shows the line."""

import itertools
import re
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from llm_economist.core.answers import whole_number
from llm_economist.core.questions import ROLES, Role
from llm_economist.problems.problem import MAX_LINE_CHARS, Problem, finite_payoff, require_line, require_mapping
from llm_economist.problems.results import OTHER, UNANSWERED

MAX_SITUATIONS, MAX_CASES, MAX_MATCHES = 1_000, 10_000, 1_000
SITUATIONS, MAX_MISTAKES = 16, 50

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,59}")
_TAKEN = ("oracle", "learner", "random", "constant", OTHER, UNANSWERED)

Draw = Callable[[np.random.RandomState, int], Problem | None]
Play = Callable[[np.random.RandomState, int], Generator[Any, Any, float]]


@dataclass(frozen=True, eq=False)
class Drill:
    """A cell whose every call is one question with a known best answer. docs/own-drill.md shows how to write one."""

    name: str
    draw: Draw
    """Takes a seeded `RandomState` and the situation's number. Returns a `Problem`, or None to be called again."""
    mistakes: Mapping[str, str] = field(default_factory=dict)
    """Each mistake's name, and a description that fits "the answers are what ... would give"."""
    situations: int = SITUATIONS
    """How many problems each seed draws."""
    seat: Role = "worker"
    """Which member of a team answers."""
    _: KW_ONLY
    redraw: bool = True
    """Whether to draw again where a mistake would score over 0.2, or cannot be told from another."""
    unit: str = ""
    """What payoffs are counted in, such as "$"."""

    def __post_init__(self) -> None:
        _check_common(self, "a drill")
        if not callable(self.draw):
            raise TypeError(f"draw must be a function of (random, number), not {self.draw!r:.80}")
        object.__setattr__(self, "situations", whole_number("situations", self.situations, 1, MAX_SITUATIONS))


@dataclass(frozen=True, eq=False)
class Cases:
    """A fixed table of problems, each with an `id`. It is one test, whatever the seeds."""

    name: str
    problems: Sequence[Problem]
    mistakes: Mapping[str, str] = field(default_factory=dict)
    seat: Role = "worker"
    _: KW_ONLY
    unit: str = ""

    def __post_init__(self) -> None:
        _check_common(self, "a table of cases")
        problems = tuple(itertools.islice(self.problems, MAX_CASES + 1))
        if not 1 <= len(problems) <= MAX_CASES:
            raise ValueError(f"{self.name} must have from 1 to {MAX_CASES:,} cases")
        seen = set()
        for place, problem in enumerate(problems):
            if not isinstance(problem, Problem) or problem.id is None:
                raise ValueError(f"case {place} of {self.name} must be a Problem with an id, not {problem!r:.80}")
            if problem.id in seen:
                raise ValueError(f"two cases of {self.name} have the id {problem.id!r}")
            seen.add(problem.id)
        # A journal knows a case by its place, which must not depend on how the user's file is sorted.
        object.__setattr__(self, "problems", tuple(sorted(problems, key=_order_of_id)))


@dataclass(frozen=True, eq=False)
class Game:
    """A cell that is played over many moves. docs/own-game.md shows how to write one."""

    name: str
    play: Play
    """A generator of a seeded `RandomState` and the match's number. It yields a `Problem`, or a dict of them by seat,
    is sent the answer, and returns the payoff."""
    mistakes: Mapping[str, str] = field(default_factory=dict)
    matches: int = 8
    """How many matches each seed plays."""
    seat: Role = "worker"
    _: KW_ONLY
    scale: float | None = None
    """The shortfall in payoff that scores 0. By default it is the mean shortfall of the best of the foolish players."""
    unit: str = ""

    def __post_init__(self) -> None:
        _check_common(self, "a game")
        if not callable(self.play):
            raise TypeError(f"play must be a generator function of (random, number), not {self.play!r:.80}")
        if self.scale is not None and not finite_payoff(self.scale) > 0:
            raise ValueError(f"scale must be above 0, not {self.scale!r}")
        object.__setattr__(self, "matches", whole_number("matches", self.matches, 1, MAX_MATCHES))


Code = Drill | Cases | Game


def _order_of_id(problem: Problem) -> tuple[str, str]:
    """SKU-9 comes before SKU-10."""
    name = str(problem.id)
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(MAX_LINE_CHARS), name), name


def _check_common(code: Code, what: str) -> None:
    _check_name(what, code.name)
    require_mapping("mistakes", code.mistakes)
    if len(code.mistakes) > MAX_MISTAKES:
        raise ValueError(f"{what} can have at most {MAX_MISTAKES} mistakes, not {len(code.mistakes):,}")
    for name, description in code.mistakes.items():
        _check_name("a mistake", name)
        if name in _TAKEN:
            raise ValueError(f"a mistake cannot be called {name!r}: {', '.join(_TAKEN)} have other meanings")
        require_line(f"the description of the mistake {name}", description)
    if code.seat not in ROLES:
        raise ValueError(f"seat must be 'planner' or 'worker', not {code.seat!r:.80}")
    if code.unit != "":
        require_line("unit", code.unit)
    object.__setattr__(code, "mistakes", dict(code.mistakes))


def _check_name(owner: str, name: object) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ValueError(
            f"the name of {owner} must be 1 to 60 letters, digits, underscores and hyphens, and not start with a "
            f"hyphen; it is {name!r:.80}"
        )
