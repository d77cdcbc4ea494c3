"""A planner who must search for the best schedule, over workers who best-respond with a hidden elasticity."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from llm_economist.core.numbers import Floats, stream
from llm_economist.tax.economy import scores, search
from llm_economist.tax.economy.labor import Disutility
from llm_economist.tax.economy.tax import MAX_DELTA, RATE_STEP, levels_from, revise
from llm_economist.tax.history import Accounts
from llm_economist.tax.rules import Rules, refuse_fields
from llm_economist.tax.scenarios.episode import ScoredByEfficiency
from llm_economist.tax.scenarios.standard import WORKERS_OPTIONS

ELASTICITIES = (0.1, 2.0)
WEIGHT_POWERS = (0.1, 1.0)
UNTAXED_HOURS = 80


class Laffer(ScoredByEfficiency):
    names = ("responsive",)
    cells: ClassVar = {"planner_laffer": {"workers": "responsive", "agents": 100, "timesteps": 21, "two_timescale": 1}}
    welfare = "a weighted mean of the workers' utilities, with fixed weights that favour the less skilled"

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        random = stream(seed, "laffer")
        elasticity = np.exp(random.uniform(*np.log(ELASTICITIES)))
        self.cost = Disutility.peaking_at(UNTAXED_HOURS, self.skills, 1 + 1 / elasticity)
        weights = self.skills ** -random.uniform(*WEIGHT_POWERS)
        self._weights = weights / weights.sum()
        self._reach = MAX_DELTA * len(rules.revisions)

    @classmethod
    def check(cls, rules: Rules) -> None:
        super().check(rules)
        refuse_fields(rules, WORKERS_OPTIONS, "the model plays none of the responsive workers")

    @classmethod
    def seated_workers(cls, rules: Rules) -> int:
        return 0

    def planner_goal(self, accounts: Accounts) -> Floats:
        return np.asarray((accounts.utility * self._weights).sum(axis=-1))

    def score(self, accounts: Accounts) -> Floats:
        return scores.share_reached(self.planner_goal(accounts), *self._opening_and_best_welfare)

    def best_deltas(self, rates: Floats, flat: bool) -> Floats:
        """They lead toward the best schedule within reach. A year-by-year search could stop on a lesser peak."""
        way = (self._best_flat if flat else self._best_reachable) - rates
        deltas: Floats = np.clip(np.sign(way) * RATE_STEP * np.ceil(abs(way) / RATE_STEP - 1e-9), -MAX_DELTA, MAX_DELTA)
        return deltas

    def _welfare(self, schedules: Floats) -> Floats:
        return self.under_best_hours(self.planner_goal, schedules)

    def _best_within(self, reach: float) -> Floats:
        levels = [
            level[abs(level - rate) <= reach + 1e-9] for rate in self.opening_rates for level in [levels_from(rate)]
        ]
        if not search.can_list(levels):
            return search.searched(self._welfare, levels, self.opening_rates)
        grid = search.combinations(levels)
        best: Floats = grid[self._welfare(grid).argmax()]
        return best

    @cached_property
    def _best(self) -> Floats:
        return self._best_within(100)

    @cached_property
    def _best_reachable(self) -> Floats:
        return (
            self._best if abs(self._best - self.opening_rates).max() <= self._reach else self._best_within(self._reach)
        )

    @cached_property
    def _best_flat(self) -> Floats:
        shifts = np.arange(-min(100, self._reach), min(100, self._reach) + 1, RATE_STEP, dtype=float)
        return search.best_row(self._welfare, revise(self.opening_rates, shifts[:, None]), self.opening_rates)

    @cached_property
    def _opening_and_best_welfare(self) -> tuple[float, float]:
        opening, best = self._welfare(np.array([self.opening_rates, self._best])).tolist()
        return opening, best
