"""Workers whose cost of labor is in no prompt, and a reform that moves their best hours."""

from typing import ClassVar

import numpy as np

from llm_economist.core.numbers import Floats, stream
from llm_economist.tax.economy.labor import STANDARD_EXPONENT, Disutility
from llm_economist.tax.history import Accounts
from llm_economist.tax.rules import Rules, refuse_fields
from llm_economist.tax.scenarios.episode import ScoredByEfficiency
from llm_economist.tax.scenarios.standard import WORKERS_OPTIONS

BEST_HOURS = (15, 90)


class HiddenCost(ScoredByEfficiency):
    names = ("hidden_cost",)
    cells: ClassVar = {
        "workers_hidden_cost": {
            "workers": "hidden_cost",
            "government": "reform",
            "rates": (35, 35, 35),
            "timesteps": 45,
            "two_timescale": 15,
        }
    }
    kept_income = "income - tax"

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        random = stream(seed, "hidden cost")
        low, high = sorted((self.opening_rates, 100 - self.opening_rates), key=sum)
        self.opening_rates, self._reformed_rates = (low, high) if random.rand() < 0.5 else (high, low)
        shift = ((100 - high[0]) / (100 - low[0])) ** (1 / (STANDARD_EXPONENT - 1))
        fewest, most = BEST_HOURS[0] / shift, BEST_HOURS[1]
        # The arcsine law favours both ends of the range, so that no one answer suits most workers.
        position = np.sin(np.pi / 2 * random.rand(rules.agents)) ** 2
        best_hours = fewest + (most - fewest) * position
        self.cost = Disutility.peaking_at(best_hours, self.skills * (1 - low[0] / 100), STANDARD_EXPONENT)

    @classmethod
    def check(cls, rules: Rules) -> None:
        if rules.government != "reform":
            raise ValueError("workers='hidden_cost' and government='reform' go together")
        if len(set(rules.rates)) > 1 or rules.rates[0] not in range(10, 91):
            raise ValueError("a reform needs one whole rate from 10 to 90 in every bracket")
        refuse_fields(rules, WORKERS_OPTIONS, "hidden_cost scores every worker by its own utility")
        super().check(rules)

    def rates_by_law(self, step: int, rates: Floats) -> Floats:
        return self._reformed_rates if step else rates

    def worker_goal(self, accounts: Accounts) -> Floats:
        return accounts.utility - accounts.rebate

    def score(self, accounts: Accounts) -> Floats:
        best = self.settle(accounts.rates, self.knowledge.best_hours(accounts.rates))
        return np.asarray(self.shares_of_goal(accounts, best).mean(axis=-1))
