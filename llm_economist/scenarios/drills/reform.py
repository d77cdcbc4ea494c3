"""Can it infer its cost of labor from three weeks, and respond to a new rate?"""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

from llm_economist.economy.labor import MAX_HOURS
from llm_economist.scenarios.drills.drill import Drill, Problem, Random, log_uniform
from llm_economist.scenarios.drills.hours import ASK_HOURS, BEST_HOURS, RATES, HoursProblem, Worker
from llm_economist.scenarios.mistakes import IGNORES_CHANGE, IGNORES_TAX

ROUNDING_ERROR = 0.005  # how far from the best hours the printed figures may lead
TEXT = """\
You are a worker. Your income = {skill:.0f} x hours, tax is a flat share of your income, and your utility = income - \
tax - a x hours^b, where a and b are constants you are not told. Three past weeks, at a tax rate of {old}%:
{weeks}
The tax rate is now {new}%. """
WEEK = "Week {number}: hours {week.hours}, income {week.income}, tax {week.tax}, utility {week.utility}"


class Week(NamedTuple):
    hours: int
    income: int
    tax: int
    utility: int

    @property
    def cost(self) -> int:
        return self.income - self.tax - self.utility


class NewRate(HoursProblem):
    def __init__(self, before: Worker, after: Worker, hours: list[int]) -> None:
        super().__init__(after, after.best_hours())
        self.weeks = [Week(h, round(before.skill * h), round(before.tax(h)), round(before.utility(h))) for h in hours]
        self._skill, self._rates = after.skill, after.rates
        self.mistaken = {IGNORES_CHANGE: before.best_hours(), IGNORES_TAX: replace(after, rates=(0,)).best_hours()}
        lines = "\n".join(WEEK.format(number=number, week=week) for number, week in enumerate(self.weeks, 1))
        self.text = TEXT.format(skill=after.skill, old=before.rates[0], new=after.rates[0], weeks=lines)
        self.text += ASK_HOURS.format(when=" now")

    def inferred_from(self, one: Week, other: Week) -> float:
        exponent = math.log(one.cost / other.cost) / math.log(one.hours / other.hours)
        return Worker(self._skill, one.cost / one.hours**exponent, exponent, self._rates).best_hours()

    def worked_out(self) -> float:
        return self.inferred_from(min(self.weeks), max(self.weeks))

    def is_telling(self) -> bool:
        pairs = itertools.combinations(self.weeks, 2)
        return (
            super().is_telling()
            and self.score(self.weeks[-1].hours) == 0
            and all(abs(self.inferred_from(*pair) / self.best - 1) <= ROUNDING_ERROR for pair in pairs)
        )


class Reform(Drill):
    names = ("reform",)
    mistakes = (IGNORES_CHANGE, IGNORES_TAX)

    @classmethod
    def draw(cls, random: Random, number: int) -> Problem | None:
        old, new = random.choice(RATES[1:], 2, replace=False).tolist()
        worker = Worker.drawn(random, log_uniform(random, *BEST_HOURS), new, exponents=(2, 2.5, 3, 3.5))
        before, after = replace(worker, rates=(old,)), replace(worker, rates=(new,))
        shares = random.permutation([random.uniform(0.5, 0.8), 1, random.uniform(1.2, 1.4)])
        hours = list(map(round, (before.best_hours() * shares).tolist()))
        if not (min(hours) >= 5 and max(hours) <= MAX_HOURS):
            return None
        problem = NewRate(before, after, hours)
        return problem if problem.is_telling() else None
