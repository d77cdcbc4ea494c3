"""Made-up models before the real choice: a dear one, and cheaper ones that fall below it in different ways."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from llm_economist.core.numbers import Floats
from pytest_econ.analysis.intervals import MOST_SCORE_GAP
from pytest_econ.analysis.models.lifts import CellLifts
from pytest_econ.analysis.models.objections import FOR_THE_CHOICE
from pytest_econ.analysis.models.ranking import Ranking, rank
from pytest_econ.analysis.models.results import DEFAULT_MARGIN, Results
from pytest_econ.view import FAILED_EPISODE

Random = np.random.Generator
DEAR = "dear"
FIRST_SEEDS = 3
SITUATIONS, DRILL_FLOOR, MATCHES = 16, -0.15, 8
JUST_BEYOND = 1.02 * DEFAULT_MARGIN

Play = Callable[[Random, Floats, float], Floats]
"""A model's lifts, from each pair's difficulty (0 to 1, shared by all models) and the lift that it is to lose."""


def right_or_wrong(accuracy: float) -> Play:
    """A drill whose situations vary in difficulty. The lift is lost by more wrong answers."""

    def play(random: Random, difficulty: Floats, loss: float) -> Floats:
        odds = 1 - 2 * (1 - accuracy) * difficulty
        is_right = random.random(odds.shape) < odds * (1 - loss / (1 - DRILL_FLOOR) / accuracy)
        return np.where(is_right, 1, DRILL_FLOOR)

    return play


def slightly_off(noise: float) -> Play:
    """The lift is lost evenly, by every answer or episode."""
    return lambda random, difficulty, loss: np.asarray(
        0.9 - 0.2 * difficulty - loss + noise * random.uniform(-(3**0.5), 3**0.5, difficulty.shape)
    )


def rarely_failing(odds: float, to: float = 0) -> Play:
    """Perfect episodes, but for a few that fall to the lift `to`. The lift is lost by more of those."""
    return lambda random, difficulty, loss: np.where(random.random(difficulty.shape) < odds + loss / (1 - to), to, 1.0)


def lucky_payoffs(luck: float, disasters: float) -> Play:
    """Scores have no bounds, and a few matches end at -30. The lift is lost by more of those, counted as clipped."""

    def play(random: Random, difficulty: Floats, loss: float) -> Floats:
        odds = disasters + loss / MOST_SCORE_GAP
        return np.where(random.random(difficulty.shape) < odds, -30, random.normal(1, luck, difficulty.shape))

    return play


class SimulatedCell(NamedTuple):
    play: Play
    per_seed: int
    floor: float
    most_gap: float = math.inf
    constant_passes: bool = False


def drills(play: Play, count: int = 5) -> list[SimulatedCell]:
    return [SimulatedCell(play, SITUATIONS, DRILL_FLOOR)] * count


def episodes(play: Play, count: int = 6, constant_passes: bool = False) -> list[SimulatedCell]:
    return [SimulatedCell(play, 1, FAILED_EPISODE, constant_passes=constant_passes)] * count


def games(play: Play, count: int = 3) -> list[SimulatedCell]:
    return [SimulatedCell(play, MATCHES, 1 - MOST_SCORE_GAP, MOST_SCORE_GAP)] * count


@dataclass
class Suite:
    cells: Sequence[SimulatedCell]
    in_one_cell: bool = False
    """Whether the last cell takes all of a candidate's loss."""

    def losses(self, loss: float) -> list[float]:
        """Where a constant passes some cells, the candidate is as much better in those as it is worse in the others."""
        count = len(self.cells)
        if any(cell.constant_passes for cell in self.cells):
            return [-loss if cell.constant_passes else loss for cell in self.cells]
        return [0] * (count - 1) + [loss * count] if self.in_one_cell else [loss] * count


class SimulatedRun:
    """It starts on the default number of seeds, with one repeat."""

    def __init__(self, random: Random, suite: Suite, losses: Sequence[float], has_incumbent: bool) -> None:
        self._random, self._suite, self._incumbent = random, suite, DEAR if has_incumbent else None
        self._losses = {f"cheap{number}": loss for number, loss in enumerate(losses)} | {DEAR: 0}
        self._lifts: dict[str, list[list[Floats]]] = {name: [[] for _ in suite.cells] for name in self._losses}
        self.seeds = 0
        self.ranking = self._grown(dict.fromkeys(self._losses, FIRST_SEEDS))

    @property
    def chose_a_cheap_one(self) -> bool:
        return self.ranking.chosen is not None and self.ranking.chosen.model.name != DEAR

    def follow_advice(self) -> None:
        """Every command that the report gives is run. Each grows an undecided model and what it is compared with."""
        seeds: dict[str, int] = {}
        for standing in filter(self.ranking.is_worth_deciding, self.ranking.standings):
            if more := self.ranking.more_seeds(standing):
                seeds |= {name: max(more, seeds.get(name, 0)) for name in (standing.model.name, *standing.undecided)}
        if seeds and not self.chose_a_cheap_one:
            self.ranking = self._grown(seeds)

    def _grown(self, seeds: Mapping[str, int]) -> Ranking:
        most = max(seeds.values())
        self.seeds += most
        for place, cell in enumerate(self._suite.cells):
            difficulty = self._random.random((most, cell.per_seed))
            for name, loss in self._losses.items():
                lifts = cell.play(self._random, difficulty, self._suite.losses(loss)[place]).astype(float)
                lifts[seeds.get(name, 0) :] = np.nan
                self._lifts[name][place].append(lifts.ravel())
        models = [self._results(name, cost) for cost, name in enumerate(self._losses, start=1)]
        return rank(models, self._incumbent, DEFAULT_MARGIN, FOR_THE_CHOICE)

    def _results(self, name: str, cost: float) -> Results:
        lifts = {}
        for place, (cell, parts) in enumerate(zip(self._suite.cells, self._lifts[name], strict=True)):
            values = np.concatenate(parts)
            floor = min(cell.floor, np.nanmin(values))
            lifts[str(place)] = CellLifts(
                values, floor, cell.per_seed, most_gap=cell.most_gap, constant_passes=cell.constant_passes
            )
        return Results(name, lifts, cost)


SUITES = {
    "drills: always right, a few situations wholly wrong": Suite(drills(right_or_wrong(1))),
    "the same, in one drill only": Suite(drills(right_or_wrong(1)), in_one_cell=True),
    "the same, with one drill played": Suite(drills(right_or_wrong(1), count=1)),
    "drills: 95% right": Suite(drills(right_or_wrong(0.95))),
    "drills: 70% right": Suite(drills(right_or_wrong(0.7))),
    "drills: 70% right, worse in one drill only": Suite(drills(right_or_wrong(0.7)), in_one_cell=True),
    "drills: every answer slightly worse": Suite(drills(slightly_off(0.05))),
    "episodes: every one slightly worse": Suite(episodes(slightly_off(0.05))),
    "episodes: worse in one cell only": Suite(episodes(slightly_off(0.05)), in_one_cell=True),
    "episodes: perfect, a few fall to chance": Suite(episodes(rarely_failing(0))),
    "episodes: 3% fall to chance in every model": Suite(episodes(rarely_failing(0.03))),
    "episodes: 20% fall to chance in every model": Suite(episodes(rarely_failing(0.2))),
    "both: 90% right, episodes slightly worse": Suite(drills(right_or_wrong(0.9)) + episodes(slightly_off(0.05))),
    "both: one cell's episodes often fall to chance": Suite(
        drills(right_or_wrong(1)) + episodes(rarely_failing(0)), in_one_cell=True
    ),
    "episodes: perfect, very few fall to a lift of -3": Suite(episodes(rarely_failing(0, to=-3))),
    "the default cells: a worse model is better where a constant passes": Suite(
        drills(right_or_wrong(0.95)) + episodes(slightly_off(0.05), 1) + episodes(slightly_off(0.05), 6, True)
    ),
    "scores with luck and no bounds: 1% of them are -30": Suite(games(lucky_payoffs(0.2, 0.01))),
}
