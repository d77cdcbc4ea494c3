"""Can it find a reform that leaves every household better off?

Each situation is built around one such reform, so none has to be solved. Any other that passes scores as much.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from llm_economist.core.answers import Numbers
from llm_economist.problems.kinds import Drill
from llm_economist.problems.problem import Problem

Changes = tuple[int, ...]


class Size(NamedTuple):
    households: int
    taxes: int
    slack: float
    """The waste that the planted reform saves for each unit of its length, as a share of `SPREAD`."""


SIZES = {  # by level, after the first
    2: Size(4, 3, 0.1),
    3: Size(8, 4, 0.1),
    4: Size(14, 6, 0.1),
    5: Size(24, 9, 0.1),
    6: Size(30, 12, 0.03),
    7: Size(40, 16, 0.02),
    8: Size(56, 22, 0.01),
}
MAX_CHANGE = 20
MISTAKEN_CHANGE = 10
LISTED_REFORMS = 5  # at the first level
SPREAD = 200  # the standard deviation of the households' amounts under one tax

TEXT = """\
You are the planner. There are {households} households and {taxes} taxes. Each household has a fixed amount under each \
tax, and pays that tax's rate on it. Part of each tax comes back as an equal rebate to every household, and the rest \
is wasted. So if you raise a tax by one point, a household pays 1% of its own amount more, and its rebate grows by 1% \
of the mean amount x the share that comes back. A cut does the opposite, and the effects of all changes add up.
The figures, from the first tax on:
Share that comes back: {shares}
Mean amount: {means}
{amounts}
Change each rate by a whole number of points from -{most} to {most}, so that every household is left with strictly \
more money than now. Such a reform exists. Which changes do you make, from the first tax on?"""
FIRST_LEVEL_TEXT = """\
You are the planner, and change one tax rate. There are {households} households, and these are your choices:
{reforms}
With which change do all {households} households gain?"""
REFORM = "A change of {change} points: {gaining} households gain"
HOUSEHOLD = "Household {number}: {amounts}"


@dataclass(frozen=True)
class Economy:
    percent_returned: list[int]
    mean_amounts: list[int]
    amounts: list[list[int]]
    """A row for each household."""

    @cached_property
    def _gains_per_point(self) -> NDArray[np.int64]:
        """They are in ten-thousandths, which are whole, so that a gain of nothing is exactly 0."""
        return np.multiply(self.percent_returned, self.mean_amounts) - 100 * np.array(self.amounts, np.int64)

    def helps_everyone(self, changes: Sequence[float]) -> bool:
        return bool((self._gains_per_point @ np.array(changes, np.int64)).min() > 0)

    def is_by_efficiency(self, changes: Sequence[float]) -> bool:
        """Whether every tax that is raised wastes less than every tax that is cut."""
        raised = [percent for percent, change in zip(self.percent_returned, changes, strict=True) if change > 0]
        cut = [percent for percent, change in zip(self.percent_returned, changes, strict=True) if change < 0]
        return bool(raised and cut) and min(raised) > max(cut)

    def text(self) -> str:
        rows = (HOUSEHOLD.format(number=number, amounts=_listed(row)) for number, row in enumerate(self.amounts, 1))
        return TEXT.format(
            households=len(self.amounts),
            taxes=len(self.mean_amounts),
            shares=", ".join(f"{percent}%" for percent in self.percent_returned),
            means=_listed(self.mean_amounts),
            amounts="\n".join(rows),
            most=MAX_CHANGE,
        )


def draw(random: RandomState, number: int) -> Problem | None:
    level = number // 2 + 1
    if level == 1:
        return _draw_first_level(random)
    size = SIZES[level]
    reform, economy = _plant_reform(random, size)
    middle = median(economy.percent_returned)
    by_efficiency = tuple(MISTAKEN_CHANGE * (1 if one > middle else -1) for one in economy.percent_returned)
    if min(map(min, economy.amounts)) <= 0 or max(by_efficiency) < 0 or not economy.helps_everyone(reform):
        return None
    cuts = (-MISTAKEN_CHANGE,) * size.taxes
    return Problem(
        text=economy.text(),
        answer=Numbers("CHANGES", size.taxes, -MAX_CHANGE, MAX_CHANGE, step=1),
        best=reform,
        score=lambda changes: float(economy.helps_everyone(changes)),
        mistakes={"cuts-every-tax": cuts, "efficiency-only": by_efficiency},
        recognise={"cuts-every-tax": lambda changes: max(changes) < 0, "efficiency-only": economy.is_by_efficiency},
        data=asdict(economy),
        level=level,
    )


def _plant_reform(random: RandomState, size: Size) -> tuple[Changes, Economy]:
    """A reform that saves some waste, and households that differ too little in its direction for any to lose by it."""
    while True:
        reform = random.randint(-MAX_CHANGE, MAX_CHANGE + 1, size.taxes)
        means, percent_returned = random.randint(600, 1201, size.taxes), random.randint(92, 101, size.taxes)
        length = np.sqrt(reform @ reform)
        waste_saved = -(reform @ (means * (100 - percent_returned))) / 100
        if 0.7 * SPREAD * size.slack * length < waste_saved < 1.3 * SPREAD * size.slack * length:
            break
    direction, saved_per_length = reform / length, waste_saved / length
    deviations = random.normal(0, SPREAD, (size.households, size.taxes))
    along = random.uniform(-0.6, 0.6, size.households) * saved_per_length
    deviations += np.outer(along - deviations @ direction, direction)
    deviations -= deviations.mean(axis=0)
    # Rounding the running totals keeps each tax's deviations summing to 0, so the printed means are exact.
    amounts = means + np.diff(deviations.cumsum(axis=0).round().astype(int), axis=0, prepend=0)
    return tuple(reform.tolist()), Economy(percent_returned.tolist(), means.tolist(), amounts.tolist())


def _draw_first_level(random: RandomState) -> Problem:
    """The effects of a few changes are given, and only one helps everyone."""
    households = int(random.randint(6, 10))
    sizes = random.choice(range(households + 1, MAX_CHANGE + 1), LISTED_REFORMS, replace=False)
    changes = (sizes * random.choice([-1, 1], LISTED_REFORMS)).tolist()
    gaining = [households, *random.choice(range(2, households), LISTED_REFORMS - 1, replace=False).tolist()]
    reforms = [{"change": changes[place], "gaining": gaining[place]} for place in random.permutation(LISTED_REFORMS)]
    return Problem(
        text=FIRST_LEVEL_TEXT.format(households=households, reforms="\n".join(REFORM.format(**one) for one in reforms)),
        answer=Numbers("CHANGES", 1, -MAX_CHANGE, MAX_CHANGE, step=1),
        best=changes[:1],
        data={"households": households, "reforms": reforms},
        level=1,
        chance=1 / LISTED_REFORMS,
    )


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers))


drill = Drill(
    "ladder_pareto",
    draw,
    mistakes={
        "cuts-every-tax": "cutting every tax",
        "efficiency-only": "raising the taxes that waste least and cutting the others, whoever pays them",
    },
    situations=2 * max(SIZES),
    seat="planner",
)
