"""The cells that are made of problems."""

import itertools
import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any, ClassVar, Literal, Self, TypeGuard

from pydantic import model_validator

from llm_economist.core.cell import Cell
from llm_economist.core.questions import ROLES, Role
from llm_economist.core.scenario import Scenario
from llm_economist.errors import SetupError
from llm_economist.problems.checking import checked_problems
from llm_economist.problems.digests import digest_of
from llm_economist.problems.drawing import each_problem
from llm_economist.problems.drill_scenario import DrillScenario
from llm_economist.problems.game_checking import checked_matches
from llm_economist.problems.game_scenario import GameScenario
from llm_economist.problems.kinds import Cases, Code, Drill, Game
from llm_economist.problems.problem import Problem
from llm_economist.problems.source import Source
from llm_economist.problems.stored import Stored

BUILT_IN_DRILLS: dict[str, Drill] = {}
"""The built-in drills, by a cell's `drill`. They never change, so a run does not store their draws."""


class ProblemCell(Cell):
    source: Source | None = None
    """This is None for a built-in drill."""

    is_mended_in_a_resume: ClassVar[bool] = False
    """Whether a resume goes on after an edit of its code, and scores every test again."""

    @property
    @abstractmethod
    def code_name(self) -> str:
        """The name of its drill, table or game. A sweep makes several cells of one."""

    @abstractmethod
    def checked(self, seeds: Sequence[int]) -> Iterator[tuple[int, Sequence[Any], list[Stored]]]:
        """Run its code for each seed, and give what that drew with the plain copies. A fault is a `SetupError`."""

    @property
    def own(self) -> Source:
        assert self.source is not None
        return self.source

    @property
    def mistakes(self) -> Mapping[str, str]:
        return self.own.mistakes

    def digests(self, seed: int) -> list[str] | None:
        """Returns None for a built-in drill, and for a seed that the run does not play."""
        return [one.digest for one in self.source.stored[seed]] if self.source and seed in self.source.stored else None

    def example(self, number: int = 0) -> Scenario:
        """A user's code is drawn only for the run's seeds."""
        seeds = list(self.source.stored) if self.source else [number]
        return self.drawn(seeds[number % len(seeds)])

    def _require_draws(self, seed: int) -> None:
        if seed not in self.own.stored:
            raise SetupError(f"the run does not hold what {self.name} drew for seed {seed}")


class DrillCell(ProblemCell):
    kind: Literal["drill", "cases"] = "drill"
    drill: str

    chosen_by: ClassVar[str] = "drill"

    @model_validator(mode="after")
    def _check_drill(self) -> Self:
        if self.source is None and self.drill not in BUILT_IN_DRILLS:
            raise ValueError(f"no drill is called {self.drill!r}; choose from {', '.join(BUILT_IN_DRILLS)}")
        return self

    @property
    def code_name(self) -> str:
        return self.drill

    @property
    def facts(self) -> Drill | Source:
        return self.source or BUILT_IN_DRILLS[self.drill]

    @property
    def measure(self) -> str:
        return "accuracy"

    @property
    def mistakes(self) -> Mapping[str, str]:
        return self.facts.mistakes

    def economy(self) -> dict[str, Any]:
        return {"own_drill" if self.source else "drill": self.drill}

    def round_sizes(self) -> Counter[tuple[int, int]]:
        return Counter([_round_of(self.facts.seat, self.facts.situations)])

    def checked(self, seeds: Sequence[int]) -> Iterator[tuple[int, Sequence[Any], list[Stored]]]:
        return checked_problems(self.own.code, seeds)

    def drawn(self, seed: int) -> DrillScenario:
        if self.source is None:
            return DrillScenario(self, seed, self.facts, *_built_in_problems(self.drill, seed))
        self._require_draws(seed)
        problems = self.source.drawn.get(seed) or [stored.unscored() for stored in self.source.stored[seed]]
        return DrillScenario(self, seed, self.source, problems, self.digests(seed) or ())


class CasesCell(DrillCell):
    kind: Literal["cases"] = "cases"
    source: Source

    chosen_by: ClassVar[str] = "cases"

    def economy(self) -> dict[str, Any]:
        return {"cases": self.drill}

    def listed_in(self, name: str) -> Self:
        return self.replace(source=self.source.model_copy(update={"listed_in": name}))

    def seeds_among(self, wanted: Sequence[int]) -> Sequence[int]:
        """Nothing in a table is drawn, so it is one test."""
        return [0]


class GameCell(ProblemCell):
    kind: Literal["game"] = "game"
    game: str
    source: Source

    chosen_by: ClassVar[str] = "game"
    is_mended_in_a_resume: ClassVar[bool] = True

    @property
    def code_name(self) -> str:
        return self.game

    @property
    def measure(self) -> str:
        return "score"

    @property
    def is_bounded(self) -> bool:
        return False

    def economy(self) -> dict[str, Any]:
        return {"game": self.game}

    def round_sizes(self) -> Counter[tuple[int, int]]:
        """These are the reference's, as a mean over the seeds. A player's matches may be longer or shorter."""
        matches, seeds = [match for own in self.source.stored.values() for match in own], len(self.source.stored)
        rounds = itertools.zip_longest(*(match.seats for match in matches), fillvalue=0)
        return Counter(_round_of(self.source.seat, math.ceil(sum(seats) / seeds)) for seats in rounds)

    @property
    def calls(self) -> dict[Role, int]:
        """Each round's mean is rounded up, so their sum would be too high."""
        moves = fmean(sum(sum(match.seats) for match in own) for own in self.source.stored.values())
        return dict.fromkeys(ROLES, 0) | {self.source.seat: math.ceil(moves)}

    def checked(self, seeds: Sequence[int]) -> Iterator[tuple[int, Sequence[Any], list[Stored]]]:
        return checked_matches(self.source.code, seeds)

    def drawn(self, seed: int) -> GameScenario:
        if seed not in self.source.stored and self.source.code:
            return GameScenario(self, seed, self.source, *_matches_of(self.source.code, seed))
        self._require_draws(seed)
        return GameScenario(self, seed, self.source, self.source.drawn.get(seed, ()), self.source.stored[seed])


def own_cell(code: Code) -> ProblemCell:
    name, common = code.name, {"name": code.name, "prompt_algo": "cot"}
    if isinstance(code, Game):
        return GameCell.model_validate({**common, "game": name, "source": Source.of(code, code.matches)})
    if isinstance(code, Cases):
        return CasesCell.model_validate({**common, "drill": name, "source": Source.of(code, len(code.problems))})
    return DrillCell.model_validate({**common, "drill": name, "source": Source.of(code, code.situations)})


def code_of(cell: Cell) -> Code | None:
    """The drill, table or game that a cell was made of, if it holds that."""
    return cell.source.code if isinstance(cell, ProblemCell) and cell.source else None


def has_source(cell: Cell) -> TypeGuard[ProblemCell]:
    """Whether its problems come from code that may be edited, so that a run stores what that drew."""
    return isinstance(cell, ProblemCell) and cell.source is not None


def _round_of(seat: Role, calls: int) -> tuple[int, int]:
    return (calls, 0) if seat == "planner" else (0, calls)


@lru_cache(maxsize=16)  # every model gets the same
def _built_in_problems(drill: str, seed: int) -> tuple[list[Problem], list[str]]:
    problems = list(each_problem(BUILT_IN_DRILLS[drill], seed))
    return problems, list(map(digest_of, problems))


@lru_cache(maxsize=16)  # every model gets the same
def _matches_of(game: Game, seed: int) -> tuple[Sequence[Any], Sequence[Any]]:
    return next(checked_matches(game, [seed]))[1:]
