"""Seats that know the world. Their score is the top of the lift scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from llm_economist.economy import Floats
from llm_economist.economy.tax import DELTAS, MAX_DELTA, combinations, revise
from llm_economist.seats.questions import Kind, Question
from llm_economist.world import World

TIE = 1e-12


class Oracle:
    def __init__(self, world: World) -> None:
        self._world = world
        self._hours: dict[bytes, list[float]] = {}
        self._deltas: dict[bytes, tuple[int, ...]] = {}

    def __call__(self, question: Question) -> Sequence[Any]:
        schedule = question.rates.tobytes()
        match question.kind:
            case Kind.HOURS:
                if schedule not in self._hours:
                    self._hours[schedule] = self._world.best_hours(question.rates).tolist()
                return self._hours[schedule]
            case Kind.RATES:
                if schedule not in self._deltas:
                    choose = self._toward_best_schedule if self._world.cell.is_hard else self._best_this_year
                    self._deltas[schedule] = tuple(map(int, choose(question.rates)))
                return [self._deltas[schedule]]
            case Kind.PLATFORM:
                return [None] * len(question.seats)  # any leader would do the same
            case _:
                return [True] * len(question.seats)

    def _best_this_year(self, rates: Floats) -> Floats:
        deltas = combinations(DELTAS, len(rates))
        scores = self._world.under_best_hours(self._world.score, revise(rates, deltas))
        tied = deltas[scores >= scores.max() - TIE]
        smallest: Floats = tied[np.abs(tied).sum(axis=1).argmin()]
        return smallest

    def _toward_best_schedule(self, rates: Floats) -> Floats:
        """A year-by-year search could stop on a lesser peak, and a hard cell's optimum is exact."""
        world = self._world
        reach = MAX_DELTA * (world.cell.years - 1)
        reachable = np.abs(world.grid - world.opening_rates).max(axis=1) <= reach
        best = world.grid[np.where(reachable, world.welfare_on_grid, -np.inf).argmax()]
        deltas: Floats = np.clip(best - rates, -MAX_DELTA, MAX_DELTA)
        return deltas
