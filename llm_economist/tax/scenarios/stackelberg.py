"""The paper's game with its constants hidden. The planner and the workers are scored apart, and the lower counts.

The draws are frozen once released. Each drawn number is rounded, so that a seed gives one economy on every platform.
"""

from dataclasses import replace
from statistics import fmean
from typing import Any, ClassVar

import numpy as np

from llm_economist.core.numbers import Floats, stream
from llm_economist.core.questions import PLANNER, Script
from llm_economist.tax.briefing import Briefing
from llm_economist.tax.economy import mean, scores, search
from llm_economist.tax.economy.labor import HOURS_MENU, Disutility, best_response
from llm_economist.tax.economy.tax import MAX_DELTA, SCHEDULE_RATES, income_tax, odds_after_random_revisions
from llm_economist.tax.history import Accounts
from llm_economist.tax.learner import Learner
from llm_economist.tax.mistakes import AVERAGE_RATE, IGNORES_CHANGE, IGNORES_TAX
from llm_economist.tax.questions import TaxQuestion
from llm_economist.tax.rules import Rules, refuse_fields
from llm_economist.tax.scenarios.episode import FEWEST_DRAWS, EpisodeScenario, LastYear, Score
from llm_economist.tax.scenarios.standard import WORKERS_OPTIONS

MEDIAN_SKILL, SKILL_SIGMA = 1000, 0.8
ELASTICITIES = (0.3, 1.2)
UNTAXED_HOURS = (50, 95)
WEIGHT_POWERS = (0.3, 1.0)
SMALLEST_GAIN = 0.005  # of the best schedule over the best flat tax
MOST_FOR_A_MISTAKE = 0.4

SCHEDULES = search.combinations([np.array(SCHEDULE_RATES)] * 3)
IS_FLAT = SCHEDULES.min(axis=1) == SCHEDULES.max(axis=1)


class StackelbergHidden(EpisodeScenario):
    names = ("hidden_elasticity",)
    cells: ClassVar = {"stackelberg_hidden": {"workers": "hidden_elasticity", "timesteps": 48, "two_timescale": 3}}
    measure = "efficiency"
    sizes = ("timesteps", "two_timescale", "history_len", "prompt_algo")
    slow_imports = ()
    scores_regret = True
    kept_income = "income - tax"
    welfare = "the sum over workers of weight x utility"
    max_rate = SCHEDULE_RATES[-1]  # at 100% a worker could reach no utility, and so regret would have no meaning

    def __init__(self, rules: Rules, seed: int) -> None:
        self._random = stream(seed, "stackelberg hidden")
        while True:
            super().__init__(rules, seed)
            self._draw_for_these_skills()
            if self._tells_players_apart():
                break

    @classmethod
    def check(cls, rules: Rules) -> None:
        super().check(rules)
        drawn = ("agents", "skills", "brackets", "rates", "government", *WORKERS_OPTIONS)
        refuse_fields(rules, drawn, "hidden_elasticity has a planner and five workers, and draws its own economy")

    def draw_skills(self) -> Floats:
        return np.ceil(MEDIAN_SKILL * self._random.lognormal(0, SKILL_SIGMA, self.rules.agents))

    def _draw_for_these_skills(self) -> None:
        random = self._random
        elasticity = round(random.uniform(*ELASTICITIES), 2)
        untaxed_hours = random.uniform(*UNTAXED_HOURS, self.rules.agents).round(1)
        self.cost = Disutility.peaking_at(untaxed_hours, self.skills, 1 + 1 / elasticity)
        self._weights = ((self.skills / self.skills.min()) ** -random.uniform(*WEIGHT_POWERS)).round(3)
        lowest, middle, highest = np.quantile(self.skills * untaxed_hours * 0.7**elasticity, (0, 0.5, 1))  # at 30%
        self.brackets = np.array([0, random.uniform(lowest, middle), random.uniform(middle, highest)]).round(-2)
        welfare = self.under_best_hours(self.planner_goal, SCHEDULES)
        self._best_flat_and_best = float(welfare[IS_FLAT].max()), float(welfare.max())

    def _tells_players_apart(self) -> bool:
        best_flat, best = self._best_flat_and_best
        if min(np.diff(self.brackets)) <= 0 or best < (1 + SMALLEST_GAIN) * best_flat:
            return False
        rates = self._best_of(SCHEDULES)
        mistaken_hours = (
            np.array(self.knowledge.hours(tuple(rates.tolist()), mistake))
            for mistake in (IGNORES_TAX, AVERAGE_RATE, IGNORES_CHANGE)
        )
        return all(self.parts(self.settle(rates, hours))["workers"] <= MOST_FOR_A_MISTAKE for hours in mistaken_hours)

    def worker_goal(self, accounts: Accounts) -> Floats:
        return accounts.utility - accounts.rebate

    def planner_goal(self, accounts: Accounts) -> Floats:
        return np.asarray((accounts.utility * self._weights).sum(axis=-1))

    def worker_scores(self, accounts: Accounts, best: Accounts) -> Floats:
        return scores.regret_score(self.worker_goal(accounts), self.worker_goal(best))

    def _planner_part(self, at_best_hours: Accounts) -> Floats:
        """The planner is scored as if the workers best-responded, so that it takes no blame for them."""
        return scores.share_reached(self.planner_goal(at_best_hours), *self._best_flat_and_best)

    def score(self, accounts: Accounts) -> Floats:
        best = self.settle(accounts.rates, self.best_hours(accounts.rates))
        return np.minimum(self._planner_part(best), mean(self.worker_scores(accounts, best)))

    def parts(self, accounts: Accounts) -> dict[str, float]:
        best = self.settle(accounts.rates, self.knowledge.best_hours(accounts.rates))
        return {"planner": float(self._planner_part(best)), "workers": float(mean(self.worker_scores(accounts, best)))}

    def final_score(self, year: LastYear) -> Score:
        planner = float(self._planner_part(self.settle(year.rates, self.best_hours(year.rates))))
        parts = {"planner": planner, "workers": fmean(seat.share for seat in year.seats if seat.seat != "planner")}
        return Score(min(parts.values()), parts)

    def best_deltas(self, rates: Floats, flat: bool) -> Floats:
        """They lead toward the best schedule that the revisions can reach."""
        is_in_reach = abs(SCHEDULES - self.opening_rates).max(axis=1) <= MAX_DELTA * len(self.rules.revisions)
        target = self._best_of(SCHEDULES[is_in_reach & IS_FLAT if flat else is_in_reach])
        return np.asarray(np.clip(target - rates, -MAX_DELTA, MAX_DELTA))

    def _best_of(self, schedules: Floats) -> Floats:
        def share_of_best_welfare(rows: Floats) -> Floats:  # near 1, so that a tie is one on every platform
            return self.under_best_hours(self.planner_goal, rows) / self._best_flat_and_best[1]

        return search.best_row(share_of_best_welfare, schedules, self.opening_rates)

    def chance(self) -> float:
        """The lower of two parts is no mean over steps, so this draws whole last years."""
        rules, random = self.rules, stream(self.seed, "chance")
        levels, odds = odds_after_random_revisions(self.opening_rates[0], len(rules.revisions), self.max_rate)
        rates = random.choice(levels, (FEWEST_DRAWS, len(self.brackets)), p=odds)
        best, steps = self.settle(rates, self.best_hours(rates)), rules.timesteps - rules.last_year_start
        times_chosen = random.multinomial(steps, [1 / len(HOURS_MENU)] * len(HOURS_MENU), best.hours.shape)
        shares = (self.worker_scores(self.settle(rates, np.full(rules.agents, hours)), best) for hours in HOURS_MENU)
        workers = mean((np.stack(list(shares), axis=-1) * times_chosen).sum(axis=-1)) / steps
        return float(np.minimum(self._planner_part(best), workers).mean())

    def briefing(self) -> Briefing:
        as_drawn = self.rules.model_copy(update={"brackets": tuple(self.brackets.tolist())})
        return replace(super().briefing(), rules=as_drawn, weights=self._weights.tolist(), max_rate=self.max_rate)

    def own_figures(self, last_rates: Floats) -> dict[str, Any]:
        return {"brackets": self.brackets.tolist(), "weights": self._weights.tolist()}

    def learner(self) -> Script:
        return InferringLearner(self.briefing())


class InferringLearner(Learner):
    """Its planner infers the cost of labor from the workers' incomes and utilities, and then sets the best rates.

    A worker's cost is its consumption less its utility, and a constant of its own times a shared power of its income.
    That holds whether or not the worker chose well.
    """

    hours_digits = 2

    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing)
        self._weights = np.array(briefing.weights)
        self._costs: list[dict[float, float]] = [{} for _ in briefing.weights]
        """This holds what each income that a worker has earned cost it."""
        self._target: Floats | None = None

    def _choose_deltas(self, question: TaxQuestion) -> Floats:
        if self._target is None:
            self._note_costs(question)
            self._target = self._best_schedule()
        if self._target is None:  # new rates make the workers change their incomes
            return np.full(len(question.rates), -MAX_DELTA if question.rates[0] >= 50 else MAX_DELTA)
        return np.asarray(np.clip(self._target - question.rates, -MAX_DELTA, MAX_DELTA))

    def _note_costs(self, question: TaxQuestion) -> None:
        for step in question.history.since(0):
            income, tax = step.accounts.income, income_tax(step.accounts.income, self._brackets, step.accounts.rates)
            cost = income - tax + mean(tax) - step.accounts.utility
            for worker in np.flatnonzero((income > 0) & (cost > 0)):
                self._costs[worker][income[worker]] = cost[worker]

    def _best_schedule(self) -> Floats | None:
        """Returns None until every worker has worked, and one has earned two different incomes."""
        if not all(self._costs) or all(len(costs) == 1 for costs in self._costs):
            return None
        widest = max(self._costs, key=lambda costs: max(costs) / min(costs))
        low, high = min(widest), max(widest)
        exponent = float(np.log(widest[high] / widest[low]) / np.log(high / low))
        incomes, costs = np.array([max(costs.items()) for costs in self._costs]).T
        untaxed_incomes = incomes * (incomes / (exponent * costs)) ** (1 / (exponent - 1))

        # Workers who earn those incomes in one hour respond to every schedule as the real ones do.
        cost = Disutility.peaking_at(1, untaxed_incomes, exponent)
        hours = best_response(untaxed_incomes, cost, self._brackets, SCHEDULES)
        tax = income_tax(untaxed_incomes * hours, self._brackets, SCHEDULES)
        utility = untaxed_incomes * hours - tax + mean(tax)[:, None] - cost.of(hours)
        best: Floats = SCHEDULES[(utility @ self._weights).argmax()]
        return best

    def _has_searched(self, seat: int) -> bool:
        return self._target is not None if seat == PLANNER else super()._has_searched(seat)
