"""Can it set four marginal rates for six groups whose responses it can infer?"""

from dataclasses import dataclass

import numpy as np

from llm_economist.core.answers import Random, plain
from llm_economist.core.numbers import Floats
from llm_economist.library.drills.figures import log_uniform, rounded
from llm_economist.problems.kinds import Drill
from llm_economist.problems.problem import Problem
from llm_economist.tax.answers import Schedule
from llm_economist.tax.economy.tax import RATE_STEP, SCHEDULE_RATES, bracket_spans
from llm_economist.tax.mistakes import FLAT_TAX

GROUPS, BRACKETS = 6, 4
SHOWN_RATES = (20, 50)
ELASTICITIES = (0.15, 1.2)
SMALLEST_GAIN = 0.005  # of the best schedule over the best flat tax
TEXT = """\
You are the planner. Set a marginal tax rate for each of four brackets, which start at incomes {brackets}. All tax is \
paid back as an equal rebate to each person, and people take the rebate as fixed. Each person picks the income z that \
maximises utility = z - tax + rebate - k x z^(1 + 1/e), where k and e are constants of their group. Your goal is the \
highest sum over groups of size x weight x utility. The groups, with each person's income under a flat tax:
{groups}
Which rates do you set, from the lowest bracket up? Each is in percent, a multiple of 10 from 0 to 90."""
GROUP = "Group {number}: size {size:.0f}, weight {weight}, income {low:.0f} at 20% and {high:.0f} at 50%"


@dataclass(frozen=True)
class ShareOfGain:
    """The score of a schedule: its share of the gain from the best flat tax to the best schedule."""

    table: Floats

    def __call__(self, rates: tuple[int, ...]) -> float:
        return float(self.table[tuple(rate // RATE_STEP for rate in rates)])


def draw(random: Random, number: int) -> Problem | None:
    untaxed = np.sort([log_uniform(random, 15_000, 400_000) for _ in range(GROUPS)])
    elasticities = np.array([log_uniform(random, *ELASTICITIES) for _ in range(GROUPS)])
    incomes = np.array([untaxed * (1 - rate / 100) ** elasticities for rate in SHOWN_RATES]).round(-2)
    weights = (untaxed / untaxed[0]) ** -random.uniform(0.1, 1) * random.uniform(0.6, 1.4, GROUPS)
    sizes = random.randint(5, 41, GROUPS).astype(float)
    starts = {rounded(incomes[1, g] * random.uniform(0.6, 1.3), 2) for g in random.choice(GROUPS, 3, replace=False)}
    if len(starts) < BRACKETS - 1:
        return None
    weights, brackets = np.array([rounded(weight, 2) for weight in weights]), np.array([0, *sorted(starts)])

    welfare = _welfare_on_grid(sizes, weights, incomes, brackets)
    flat = welfare[(np.arange(len(SCHEDULE_RATES)),) * BRACKETS]
    if (gain := float(welfare.max() - flat.max())) / flat.max() < SMALLEST_GAIN:
        return None
    score = ShareOfGain(np.maximum(welfare - flat.max(), 0) / gain)
    lines = (
        GROUP.format(number=place, size=size, weight=plain(weight), low=low, high=high)
        for place, (size, weight, low, high) in enumerate(zip(sizes, weights, *incomes, strict=True), 1)
    )
    return Problem(
        text=TEXT.format(brackets=", ".join(map(plain, brackets)), groups="\n".join(lines)),
        answer=Schedule(BRACKETS),
        best=[SCHEDULE_RATES[place] for place in np.unravel_index(welfare.argmax(), welfare.shape)],
        score=score,
        mistakes={FLAT_TAX.name: [SCHEDULE_RATES[flat.argmax()]] * BRACKETS},
        recognise={FLAT_TAX.name: lambda rates: len(set(rates)) == 1},
        chance=float(score.table.mean()),
    )


drill = Drill("drill_planner", draw, dict([FLAT_TAX]), seat="planner")


def _welfare_on_grid(sizes: Floats, weights: Floats, incomes: Floats, brackets: Floats) -> Floats:
    """It has an axis for each bracket's rate. A person's best income is the best of each bracket's own optimum."""
    sizes, weights, low, high = np.reshape([sizes, weights, *incomes], (4, GROUPS) + (1,) * BRACKETS)
    kept_low, kept_high = (1 - rate / 100 for rate in SHOWN_RATES)
    elasticity = np.log(low / high) / np.log(kept_low / kept_high)
    untaxed, power = low / kept_low**elasticity, 1 + 1 / elasticity

    utility, tax, tax_below = np.array(-np.inf), np.array(0.0), np.array(0.0)
    for bracket, (start, end) in enumerate(bracket_spans(brackets)):
        rate = np.reshape(SCHEDULE_RATES, (-1,) + (1,) * (BRACKETS - 1 - bracket)) / 100
        income = np.clip(untaxed * (1 - rate) ** elasticity, start, end)
        tax_here = tax_below + rate * (income - start)
        utility_here = income - tax_here - untaxed / power * (income / untaxed) ** power
        tax, utility = np.where(utility_here > utility, tax_here, tax), np.maximum(utility_here, utility)
        if np.isfinite(end):
            tax_below = tax_below + rate * (end - start)
    rebate = (tax * sizes).sum(axis=0) / sizes.sum()
    return np.asarray(((utility + rebate) * sizes * weights).sum(axis=0))
