"""Can it set marginal rates for groups whose responses it can infer? `drill_planner`, at other sizes."""

import itertools
import math
from dataclasses import asdict, dataclass

import numpy as np
from numpy.random import RandomState

from llm_economist.core.answers import Numbers
from llm_economist.core.numbers import Floats
from llm_economist.library.drills.figures import rounded
from llm_economist.problems.kinds import Drill
from llm_economist.problems.problem import Problem

# The groups and brackets of each level after the first.
SIZES = {2: (3, 2), 3: (4, 3), 4: (6, 4), 5: (9, 4), 6: (14, 4), 7: (24, 5), 8: (40, 5)}
RATE_STEP, MAX_RATE = 10, 90
RATES = np.arange(0, MAX_RATE + 1, RATE_STEP)
SMALLEST_GAIN = 0.005  # of welfare
SCORE_DIGITS = 6  # schedules that tie score alike, whatever the last bits of their welfare

TEXT = """\
You are the planner. Set a marginal tax rate for each of {count} brackets, which start at incomes {starts}. All tax is \
paid back as an equal rebate to each person, and people take the rebate as fixed. Each person picks the income z that \
maximises utility = z - tax + rebate - k x z^(1 + 1/e), where k and e are constants of their group. Your goal is the \
highest sum over groups of size x weight x utility. The groups, with each person's income under a flat tax:
{groups}
Which rates do you set, in percent, from the lowest bracket up?"""
FIRST_LEVEL_TEXT = """\
You are the planner, and set one tax rate. This is the welfare that each rate gives:
{rates}
Which rate gives the highest welfare?"""
RATE = "Rate {rate}%: welfare {welfare}"
GROUP = "Group {number}: size {size}, weight {weight:g}, income {income_at_20} at 20% and {income_at_50} at 50%"


@dataclass(frozen=True)
class Group:
    size: int
    weight: float
    income_at_20: int
    income_at_50: int

    def utility_and_tax(self, brackets: list[int]) -> tuple[Floats, Floats]:
        """Returns those of one member before the rebate, with an axis for each bracket's rate.

        Utility is concave within a bracket, so a member's best income is the best of each bracket's own optimum.
        """
        elasticity = math.log(self.income_at_20 / self.income_at_50) / math.log(0.8 / 0.5)
        untaxed, power = self.income_at_20 / 0.8**elasticity, 1 + 1 / elasticity
        utility, tax, tax_below = np.array(-math.inf), np.array(0.0), np.array(0.0)
        for start, end in itertools.pairwise([*brackets, math.inf]):
            utility, tax, tax_below = utility[..., None], tax[..., None], tax_below[..., None]
            income = np.clip(untaxed * (1 - RATES / 100) ** elasticity, start, end)
            tax_here = tax_below + RATES / 100 * (income - start)
            utility_here = income - untaxed / power * (income / untaxed) ** power - tax_here
            tax, utility = np.where(utility_here > utility, tax_here, tax), np.maximum(utility_here, utility)
            if end < math.inf:
                tax_below = tax_below + RATES / 100 * (end - start)
        return utility, tax


def welfare_of_schedules(groups: list[Group], brackets: list[int]) -> Floats:
    """Returns an array that has an axis for each bracket's rate."""
    mean_weight = sum(group.size * group.weight for group in groups) / sum(group.size for group in groups)
    welfare = np.zeros((len(RATES),) * len(brackets))
    for group in groups:
        utility, tax = group.utility_and_tax(brackets)
        welfare += group.size * (group.weight * utility + mean_weight * tax)  # everyone shares in its tax
    return welfare


def draw(random: RandomState, number: int) -> Problem | None:
    level = number // 2 + 1
    if level == 1:
        return _draw_first_level(random)
    group_count, bracket_count = SIZES[level]
    groups = _draw_groups(random, group_count)
    near = (groups[place].income_at_50 for place in random.choice(group_count, bracket_count - 1, replace=False))
    brackets = [0, *sorted({int(rounded(income * random.uniform(0.6, 1.3), 2)) for income in near})]
    if len(brackets) < bracket_count:
        return None

    welfare = welfare_of_schedules(groups, brackets)
    flat = welfare[(np.arange(len(RATES)),) * bracket_count]
    if welfare.max() < (1 + SMALLEST_GAIN) * flat.max():
        return None
    shares_of_gain = np.maximum(welfare - flat.max(), 0) / (welfare.max() - flat.max())
    scores = shares_of_gain.round(SCORE_DIGITS)
    lines = (GROUP.format(number=place, **asdict(group)) for place, group in enumerate(groups, 1))
    return Problem(
        text=TEXT.format(count=bracket_count, starts=", ".join(map(str, brackets)), groups="\n".join(lines)),
        answer=Numbers("RATES", bracket_count, 0, MAX_RATE, step=RATE_STEP),
        best=tuple(int(RATES[place]) for place in np.unravel_index(scores.argmax(), scores.shape)),
        score=lambda rates: float(scores[tuple(int(rate) // RATE_STEP for rate in rates)]),
        mistakes={"flat-tax": (int(RATES[flat.argmax()]),) * bracket_count},
        recognise={"flat-tax": lambda rates: len(set(rates)) == 1},
        data={"brackets": brackets, "groups": list(map(asdict, groups))},
        level=level,
        chance=float(shares_of_gain.mean()),
    )


def _draw_first_level(random: RandomState) -> Problem:
    """A table of welfare that falls on both sides of its peak. Every rate is as likely to be the best.

    Only the best rate scores. With credit for its neighbours, one middling rate would do for most situations.
    """
    peak, top = random.randint(len(RATES)), random.randint(85, 100)
    positions = random.randint(3, 10, len(RATES)).cumsum()
    welfare = top - abs(positions - positions[peak])
    lines = (RATE.format(rate=rate, welfare=one) for rate, one in zip(RATES, welfare, strict=True))
    return Problem(
        text=FIRST_LEVEL_TEXT.format(rates="\n".join(lines)),
        answer=Numbers("RATES", 1, 0, MAX_RATE, step=RATE_STEP),
        best=(int(RATES[peak]),),
        data={"rates": RATES, "welfare": welfare},
        level=1,
        chance=1 / len(RATES),
    )


def _draw_groups(random: RandomState, count: int) -> list[Group]:
    untaxed_incomes = sorted(_log_uniform(random, 15_000, 400_000) for _ in range(count))
    weight_power, groups = -random.uniform(0.1, 1), []
    for untaxed in untaxed_incomes:
        elasticity = _log_uniform(random, 0.15, 1.2)
        weight = (untaxed / untaxed_incomes[0]) ** weight_power * random.uniform(0.6, 1.4)
        incomes = (100 * round(untaxed * kept**elasticity / 100) for kept in (0.8, 0.5))
        groups.append(Group(int(random.randint(5, 41)), rounded(weight, 2), *incomes))
    return groups


def _log_uniform(random: RandomState, low: float, high: float) -> float:
    return float(low * (high / low) ** random.uniform())


drill = Drill(
    "ladder_planner", draw, mistakes={"flat-tax": "keeping to a flat tax"}, situations=2 * max(SIZES), seat="planner"
)
