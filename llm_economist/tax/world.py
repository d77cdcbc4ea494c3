"""An economy: who lives there, what follows from rates and hours, and what is best in it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from llm_economist.core.numbers import Floats
from llm_economist.tax.economy import mean
from llm_economist.tax.economy.labor import Disutility
from llm_economist.tax.economy.tax import MAX_RATE, income_tax
from llm_economist.tax.history import Accounts
from llm_economist.tax.rules import Rules

DISSATISFIED = 0.5
BATCH_SIZE = 12_000  # schedules times workers at once, few enough to stay in the processor's cache


class World(ABC):
    rules: Rules
    seed: int
    brackets: Floats
    opening_rates: Floats
    skills: Floats
    cost: Disutility
    seated: range
    """The workers that a player plays. The rest work their `best_hours`."""
    asks_satisfaction: ClassVar[bool] = False
    scores_regret: ClassVar[bool] = False
    """Whether a worker's score is stricter than its share of its goal."""
    max_rate: ClassVar[int] = MAX_RATE
    """No revision can lead to a higher rate."""

    @classmethod
    def share_of_tax_borne(cls, rules: Rules) -> float:
        """It is less than 1 where a worker counts on the part of its own tax that comes back."""
        return 1

    def rates_by_law(self, step: int, rates: Floats) -> Floats:
        """The rates as a year opens, before anyone revises them."""
        return rates

    @abstractmethod
    def best_hours(self, rates: Floats) -> Floats:
        """What each worker does who knows the world."""

    @abstractmethod
    def worker_goal(self, accounts: Accounts) -> Floats:
        """What each worker is told to maximise."""

    @abstractmethod
    def planner_goal(self, accounts: Accounts) -> Floats:
        """What the planner is told to maximise."""

    @abstractmethod
    def score(self, accounts: Accounts) -> Floats:
        """The gated score of an episode whose last year repeats this step."""

    @abstractmethod
    def best_deltas(self, rates: Floats, flat: bool) -> Floats:
        """The revision of a planner who knows the world; with `flat`, of one who moves all rates alike."""

    @abstractmethod
    def shares_of_goal(self, accounts: Accounts, best: Accounts) -> Floats:
        """How much of its goal each worker reached, of what its best hours would have given it."""

    def worker_scores(self, accounts: Accounts, best: Accounts) -> Floats:
        """What each worker is scored by, from 0 to 1."""
        return self.shares_of_goal(accounts, best)

    def own_measures(self, accounts: Accounts) -> dict[str, float]:
        """What this world records of a step, besides what all do. Each is a field of `Series`."""
        return {}

    def parts(self, accounts: Accounts) -> dict[str, float]:
        """The parts of its score at this step, if it has parts of its own."""
        return {}

    def settle(self, rates: Floats, hours: Floats, satisfied: Floats | None = None) -> Accounts:
        income = self.skills * hours
        tax = income_tax(income, self.brackets, rates)
        rebate = mean(tax)[..., None]
        consumption = income - tax + rebate
        unscaled = consumption - self.cost.of(hours)
        utility = unscaled if satisfied is None else np.where(satisfied, unscaled, DISSATISFIED * unscaled)
        return Accounts(rates, hours, income, tax, rebate, consumption, unscaled, utility)

    def under_best_hours(self, measure: Callable[[Accounts], Floats], schedules: Floats) -> Floats:
        """`measure` for each row of `schedules`, when every worker best-responds to it."""
        batches = (schedules[rows] for rows in self.batches_of(len(schedules)))
        return np.concatenate([measure(self.settle(rates, self.best_hours(rates))) for rates in batches])

    def batches_of(self, steps: int) -> list[slice]:
        size = max(1, BATCH_SIZE // self.rules.agents)
        return [slice(start, start + size) for start in range(0, steps, size)]
