"""What the drills that ask for hours have in common: the worker, and regret."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from llm_economist.core.answers import Random
from llm_economist.core.numbers import Floats
from llm_economist.library.drills.figures import log_uniform, rounded
from llm_economist.problems.drawing import MOST_FOR_A_MISTAKE
from llm_economist.tax.economy.labor import Disutility, average_rate_response, best_response
from llm_economist.tax.economy.scores import FULL_REGRET
from llm_economist.tax.economy.tax import bracket_spans

BEST_HOURS = (12, 95)
KEPT_HOURS = (10, 97)
RATES = range(0, 81, 5)
ASK_HOURS = "How many hours, from 0 to 100, give you the highest utility{when}? Fractions of an hour are allowed."


@dataclass(frozen=True)
class Worker:
    """Its utility is income - tax - scale x hours^exponent."""

    skill: float
    scale: float
    exponent: float
    rates: Sequence[float] = (0,)
    brackets: Sequence[float] = (0,)

    @classmethod
    def drawn(cls, random: Random, best_hours: float, marginal_rate: float, exponents: Sequence[float]) -> "Worker":
        """Returns an untaxed worker with the cost of labor that makes about those hours best at that rate."""
        skill, exponent = rounded(log_uniform(random, 200, 3000), 2), float(random.choice(exponents))
        cost = Disutility.peaking_at(best_hours, np.array(skill * (1 - marginal_rate / 100)), exponent)
        return cls(skill, rounded(float(cost.scale), 3), exponent)

    def tax(self, hours: float) -> float:
        income, brackets = self.skill * hours, zip(bracket_spans(self.brackets), self.rates, strict=True)
        return sum(rate * max(0, min(income, end) - start) for (start, end), rate in brackets) / 100

    def utility(self, hours: float) -> float:
        return float(self.skill * hours - self.tax(hours) - self.scale * hours**self.exponent)

    def best_hours(self) -> float:
        return round(float(best_response(*self._arrays())[0]), 2)

    def hours_at_average_rate(self) -> float:
        return round(float(average_rate_response(*self._arrays())[0]), 2)

    def _arrays(self) -> tuple[Floats, Disutility, Floats, Floats]:
        cost = Disutility(np.array([self.scale]), self.exponent)
        return np.array([self.skill]), cost, np.array(self.brackets, float), np.array(self.rates, float)


@dataclass(frozen=True)
class Regret:
    """The score of hours: 1 at the best, and 0 where they give up 5% of the utility."""

    worker: Worker
    best: float

    def __call__(self, hours: float) -> float:
        regret = 1 - self.worker.utility(hours) / self.worker.utility(self.best)
        return min(1.0, max(0.0, 1 - regret / FULL_REGRET))

    def is_telling(self, *mistaken: float) -> bool:
        """Whether each mistake's hours score badly, and are well apart from the others'."""
        return (
            KEPT_HOURS[0] <= self.best <= KEPT_HOURS[1]
            and all(self(hours) <= MOST_FOR_A_MISTAKE for hours in mistaken)
            and all(more > 1.12 * fewer + 1 for fewer, more in itertools.pairwise(sorted(mistaken)))
        )
