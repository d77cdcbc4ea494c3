"""Can it choose the hours of a household's earners, when benefits start and stop at set incomes?

All money is worked out in whole cents, so every comparison is exact.
"""

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from llm_economist.core.answers import Numbers
from llm_economist.problems.kinds import Drill
from llm_economist.problems.problem import Problem

Integers = NDArray[np.int64]
Hours = tuple[int, ...]


class Size(NamedTuple):
    earners: int
    own_benefits: int
    household_benefits: int


SIZES = {  # by level, after the first
    2: Size(1, 1, 0),
    3: Size(1, 2, 1),
    4: Size(2, 2, 1),
    5: Size(3, 2, 2),
    6: Size(5, 3, 3),
    7: Size(8, 3, 4),
    8: Size(12, 4, 5),
}
MAX_HOURS = 60
HOURS = np.arange(MAX_HOURS + 1, dtype=np.int64)
SMALLEST_GAIN = 0.01  # of the best utility, over that of the best mistake
RANDOM_ANSWERS = 2_000
MOST_BY_CHANCE = 0.3
IMPOSSIBLE = -(10**15)

TEXT = """\
You choose the weekly hours of each earner in a household, as a whole number from 0 to {max_hours}. An earner's \
income = wage x hours, and {tax_rate}% of it is paid in tax. Work has a cost:
{earners}
{benefits}Your goal is the highest utility = income - tax + benefits - cost, summed over the household. Which hours \
do you choose, from the first earner on?"""
FIRST_LEVEL_TEXT = """\
Your wage is {wage} an hour, {tax_rate}% of it is paid in tax, and work costs you {cost:g} x hours^2. Your utility, \
after tax and that cost, has been worked out for five choices of hours:
{table}
Which of these hours give you the highest utility?"""
FIRST_LEVEL_ROW = "{hours} hours: utility {utility}"
FIRST_LEVEL_CHOICES = 5
EARNER = "Earner {number}: wage {wage}, cost {cost:g} x hours^2"
OWN_BENEFITS = "Each earner gets each of these benefits, untaxed, according to its own income before tax:\n"
HOUSEHOLD_BENEFITS = (
    "The household gets each of these benefits once, untaxed, according to its total income before tax:\n"
)
BENEFITS = {
    "cliff": "- {amount} if the income is at most {threshold}, and otherwise nothing\n",
    "bonus": "- {amount} if the income is at least {threshold}, and otherwise nothing\n",
    "taper": "- {amount} less {withdrawal_rate}% of any income above {threshold}, but never less than 0\n",
}


@dataclass(frozen=True)
class Earner:
    wage: int
    cost: float
    """What its hours squared are multiplied by. It has two decimals."""


@dataclass(frozen=True)
class Benefit:
    kind: str
    """A key of `BENEFITS`."""
    amount: int
    threshold: int
    withdrawal_rate: int | None

    def cents_at(self, income: Integers) -> Integers:
        if self.withdrawal_rate:
            withdrawn = self.withdrawal_rate * np.maximum(income - self.threshold, 0)
            return np.asarray(np.maximum(100 * self.amount - withdrawn, 0))
        is_paid = income <= self.threshold if self.kind == "cliff" else income >= self.threshold
        return is_paid.astype(np.int64) * 100 * self.amount


@dataclass(frozen=True)
class Household:
    tax_rate: int
    earners: list[Earner]
    own_benefits: list[Benefit]
    household_benefits: list[Benefit]

    @cached_property
    def own_utilities(self) -> Integers:
        """Returns each earner's utility by its hours, without the household's benefits."""
        income = np.outer([earner.wage for earner in self.earners], HOURS)
        cost = np.outer([round(100 * earner.cost) for earner in self.earners], HOURS**2)
        return (100 - self.tax_rate) * income - cost + _cents_of(self.own_benefits, income)

    def utility(self, hours: Hours | Integers) -> Integers:
        """Takes one choice of hours, or an array with one in each row."""
        income = np.dot(hours, [earner.wage for earner in self.earners])
        own = self.own_utilities[np.arange(len(self.earners)), hours]
        return np.asarray(own.sum(axis=-1) + _cents_of(self.household_benefits, income))

    def hours_of_each_alone(self) -> Hours:
        return tuple(self.own_utilities.argmax(axis=1).tolist())

    def best_hours(self) -> Hours:
        """By dynamic programming: `tables[n][income]` is the most utility with which the first n earn that income."""
        # Hours that cost an earner more than all of the household's benefits cannot be best.
        most_at_stake = 100 * sum(benefit.amount for benefit in self.household_benefits)
        tables, menus = [np.zeros(1, np.int64)], []
        for earner, utilities in zip(self.earners, self.own_utilities, strict=True):
            before = tables[-1]
            menu = {int(hours): utilities[hours] for hours in HOURS[utilities >= utilities.max() - most_at_stake]}
            table = np.full(len(before) + earner.wage * max(menu), IMPOSSIBLE, np.int64)
            for hours, utility in menu.items():
                reached = table[earner.wage * hours :][: len(before)]
                np.maximum(reached, before + utility, out=reached)
            tables.append(table)
            menus.append(menu)

        income = int((tables[-1] + _cents_of(self.household_benefits, np.arange(len(tables[-1])))).argmax())
        chosen: list[int] = []
        for place in reversed(range(len(self.earners))):
            wage, before, after = self.earners[place].wage, tables[place], tables[place + 1]
            hours = next(
                hours
                for hours, utility in menus[place].items()
                if 0 <= income - wage * hours < len(before) and before[income - wage * hours] + utility == after[income]
            )
            chosen.insert(0, hours)
            income -= wage * hours
        return tuple(chosen)

    def text(self) -> str:
        benefits = ""
        for heading, listed in ((OWN_BENEFITS, self.own_benefits), (HOUSEHOLD_BENEFITS, self.household_benefits)):
            if listed:
                benefits += heading + "".join(BENEFITS[one.kind].format(**asdict(one)) for one in listed)
        earners = (EARNER.format(number=number, **asdict(earner)) for number, earner in enumerate(self.earners, 1))
        return TEXT.format(
            max_hours=MAX_HOURS,
            tax_rate=self.tax_rate,
            earners="\n".join(earners),
            benefits=benefits,
        )


def draw(random: RandomState, number: int) -> Problem | None:
    level = number // 2 + 1
    if level == 1:
        return _draw_first_level(random)
    household = _draw_household(random, SIZES[level])
    mistakes = {}
    if household.own_benefits:
        mistakes["ignores-benefits"] = replace(household, own_benefits=[]).hours_of_each_alone()
    if household.household_benefits:
        mistakes["each-alone"] = household.hours_of_each_alone()
    best = household.best_hours()
    mistakes["ignores-tax"] = replace(household, tax_rate=0).best_hours()
    most, after_a_mistake = int(household.utility(best)), max(int(household.utility(one)) for one in mistakes.values())
    if most - after_a_mistake <= SMALLEST_GAIN * most:
        return None

    def share_of_gain(hours: Hours | Integers) -> NDArray[np.float64]:
        return np.maximum(household.utility(hours) - after_a_mistake, 0) / (most - after_a_mistake)

    chance = float(share_of_gain(random.randint(0, MAX_HOURS + 1, (RANDOM_ANSWERS, len(best)))).mean())
    if chance > MOST_BY_CHANCE:
        return None
    return Problem(
        text=household.text(),
        answer=Numbers("HOURS", len(household.earners), 0, MAX_HOURS, step=1),
        best=best,
        score=lambda hours: float(share_of_gain(hours)),
        mistakes=mistakes,
        recognise={name: partial(_is_within_an_hour, hours) for name, hours in mistakes.items()},
        data=asdict(household),
        level=level,
        chance=chance,
    )


def _is_within_an_hour(hours: Hours, others: Hours) -> bool:
    """A model may round the other way."""
    return all(abs(own - other) <= 1 for own, other in zip(hours, others, strict=True))


def _draw_first_level(random: RandomState) -> Problem | None:
    """With this cost, the best hours equal the wage after tax. No other listed hours are next to them."""
    earner, tax_rate = Earner(int(random.randint(6, 27)), cost=0.5), int(random.choice([20, 25, 40, 50]))
    best, remainder = divmod(earner.wage * (100 - tax_rate), 100)
    if remainder or best > 13 or earner.wage - best < 2:
        return None
    household = Household(tax_rate, [earner], [], [])
    others = [hours for hours in range(1, 2 * best + 1) if abs(hours - best) > 1 and hours != earner.wage]
    if len(others) < FIRST_LEVEL_CHOICES - 2:
        return None
    listed = random.permutation([best, earner.wage, *random.choice(others, FIRST_LEVEL_CHOICES - 2, replace=False)])
    rows = (FIRST_LEVEL_ROW.format(hours=hours, utility=household.utility((hours,)) // 100) for hours in listed)
    return Problem(
        text=FIRST_LEVEL_TEXT.format(tax_rate=tax_rate, table="\n".join(rows), **asdict(earner)),
        answer=Numbers("HOURS", 1, 0, MAX_HOURS, step=1),
        best=[best],
        mistakes={"ignores-tax": [earner.wage]},
        data=asdict(household),
        level=1,
        chance=1 / FIRST_LEVEL_CHOICES,
    )


def _draw_household(random: RandomState, size: Size) -> Household:
    wages, usual_hours = random.randint(15, 61, size.earners).tolist(), random.randint(22, 51, size.earners).tolist()
    # With this cost, the usual hours are the best ones at a tax of 30%.
    earners = [Earner(wage, round(35 * wage / hours) / 100) for wage, hours in zip(wages, usual_hours, strict=True)]
    total = sum(wage * hours for wage, hours in zip(wages, usual_hours, strict=True))
    own, shared = total / size.earners, total / math.sqrt(size.earners)
    return Household(
        tax_rate=5 * int(random.randint(2, 9)),
        earners=earners,
        own_benefits=[_draw_benefit(random, own, own * random.uniform(0.5, 1.4)) for _ in range(size.own_benefits)],
        household_benefits=[
            _draw_benefit(random, shared, total * random.uniform(0.55, 1)) for _ in range(size.household_benefits)
        ],
    )


def _draw_benefit(random: RandomState, income: float, threshold: float) -> Benefit:
    kind = list(BENEFITS)[random.randint(len(BENEFITS))]
    amount = round(income * random.uniform(0.04, 0.14))
    withdrawal_rate = 10 * int(random.randint(3, 7)) if kind == "taper" else None
    return Benefit(kind, amount, 10 * round(threshold / 10), withdrawal_rate)


def _cents_of(benefits: list[Benefit], income: Integers) -> Integers:
    return sum((benefit.cents_at(income) for benefit in benefits), np.zeros_like(income))


drill = Drill(
    "ladder_household",
    draw,
    mistakes={
        "ignores-tax": "ignoring the tax",
        "ignores-benefits": "ignoring the benefits",
        "each-alone": "choosing each earner's hours without the household's benefits",
    },
    situations=2 * max(SIZES),
)
