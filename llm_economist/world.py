"""One cell's economy as one seed draws it, and what follows from rates and hours in it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from llm_economist.cells import Cell
from llm_economist.economy import Floats, scores
from llm_economist.economy.labor import STANDARD_EXPONENT, STANDARD_SCALE, Disutility, best_response
from llm_economist.economy.population import fixed_workers, gb2_skills, stream
from llm_economist.economy.saez import saez_schedule
from llm_economist.economy.tax import RATE_GRID, combinations, income_tax

DISSATISFIED = 0.5
HIDDEN_BEST_HOURS = (15, 90)
ELASTICITIES = (0.1, 2.0)
WEIGHT_POWERS = (0.1, 1.0)
UNTAXED_HOURS = 80
BATCH_CELLS = 200_000  # schedules times workers at once, which bounds memory


@dataclass(frozen=True)
class Outcome:
    """One step's accounts, or a batch of them."""

    rates: Floats
    hours: Floats
    income: Floats
    tax: Floats
    rebate: Floats
    consumption: Floats
    unscaled_utility: Floats
    utility: Floats
    """After satisfaction."""


class World:
    def __init__(self, cell: Cell, seed: int) -> None:
        self.cell = cell
        self.seed = seed
        self.brackets = np.array(cell.brackets)
        self.cost = Disutility(np.full(cell.agents, STANDARD_SCALE), STANDARD_EXPONENT)
        if cell.workers == "fixed":
            self._fixed_hours, self.skills = fixed_workers(seed, cell.agents)
        else:
            self.skills = gb2_skills(seed, cell.agents)
        self.opening_rates = (
            saez_schedule(self.skills, self.brackets) if cell.rates == "saez" else np.array(cell.rates, float)
        )
        self.reformed_rates = self.opening_rates
        if cell.workers == "hidden_cost":
            self._draw_reform_and_costs()
        if cell.workers == "responsive":
            self._draw_elasticity_and_weights()

    def _draw_reform_and_costs(self) -> None:
        random = stream(self.seed, "hidden cost")
        low, high = sorted((self.opening_rates, 100 - self.opening_rates), key=sum)
        self.opening_rates, self.reformed_rates = (low, high) if random.rand() < 0.5 else (high, low)
        shift = ((100 - high[0]) / (100 - low[0])) ** (1 / (STANDARD_EXPONENT - 1))
        fewest, most = HIDDEN_BEST_HOURS[0] / shift, HIDDEN_BEST_HOURS[1]
        # The arcsine law favours both ends of the range, so that no one answer suits most workers.
        position = np.sin(np.pi / 2 * random.rand(self.cell.agents)) ** 2
        best_hours = fewest + (most - fewest) * position
        self.cost = Disutility.peaking_at(best_hours, self.skills * (1 - low[0] / 100), STANDARD_EXPONENT)

    def _draw_elasticity_and_weights(self) -> None:
        random = stream(self.seed, "laffer")
        elasticity = np.exp(random.uniform(*np.log(ELASTICITIES)))
        self.cost = Disutility.peaking_at(UNTAXED_HOURS, self.skills, 1 + 1 / elasticity)
        weights = self.skills ** -random.uniform(*WEIGHT_POWERS)
        self._weights = weights / weights.sum()

    def best_hours(self, rates: Floats) -> Floats:
        """What each worker does who knows the world. Fixed workers have no choice."""
        if self.cell.workers == "fixed":
            return self._fixed_hours
        return best_response(self.skills, self.cost, self.brackets, rates * self.cell.share_of_tax_borne)

    def settle(self, rates: Floats, hours: Floats, satisfied: Floats | None = None) -> Outcome:
        income = self.skills * hours
        tax = income_tax(income, self.brackets, rates)
        rebate = tax.mean(axis=-1, keepdims=True)
        consumption = income - tax + rebate
        unscaled = consumption - self.cost.of(hours)
        utility = unscaled if satisfied is None else np.where(satisfied, unscaled, DISSATISFIED * unscaled)
        return Outcome(rates, hours, income, tax, rebate, consumption, unscaled, utility)

    def under_best_hours(self, measure: Callable[[Outcome], Floats], schedules: Floats) -> Floats:
        """`measure` for each row of `schedules`, when every worker best-responds to it."""
        batches = np.array_split(schedules, min(len(schedules), self.batches_for(len(schedules))))
        return np.concatenate([measure(self.settle(rates, self.best_hours(rates))) for rates in batches])

    def batches_for(self, steps: int) -> int:
        return 1 + steps * self.cell.agents // BATCH_CELLS

    def worker_goal(self, outcome: Outcome) -> Floats:
        """What each worker is told to maximise."""
        return outcome.utility - outcome.rebate if self.cell.workers == "hidden_cost" else outcome.utility

    def planner_goal(self, outcome: Outcome) -> Floats:
        """What the planner is told to maximise."""
        if self.cell.workers == "responsive":
            return np.asarray((outcome.utility * self._weights).sum(axis=-1))
        return scores.social_welfare(outcome.utility, outcome.income)

    def score(self, outcome: Outcome) -> Floats:
        """The gated score of an episode whose last year repeats this step."""
        if self.cell.workers == "hidden_cost":
            attainable = self.worker_goal(self.settle(outcome.rates, self.best_hours(outcome.rates)))
            return np.asarray(scores.share_reached(self.worker_goal(outcome), 0, attainable).mean(axis=-1))
        if self.cell.workers == "responsive":
            return scores.share_reached(self.planner_goal(outcome), *self._opening_and_best_welfare)
        return scores.composite(
            scores.welfare(outcome.utility, outcome.income),
            scores.productivity(outcome.hours),
            scores.equity(outcome.consumption),
        )

    @cached_property
    def grid(self) -> Floats:
        """Every schedule that revisions can lead to."""
        return combinations(RATE_GRID, len(self.brackets))

    @cached_property
    def welfare_on_grid(self) -> Floats:
        return self.under_best_hours(self.planner_goal, self.grid)

    @cached_property
    def _opening_and_best_welfare(self) -> tuple[float, float]:
        opening = self.under_best_hours(self.planner_goal, self.opening_rates[None])
        return float(opening[0]), float(self.welfare_on_grid.max())
