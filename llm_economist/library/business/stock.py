"""Can it order stock each week, when orders take time to arrive and demand is uncertain?"""

from collections.abc import Generator
from functools import lru_cache

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from llm_economist import Game, Number, Problem

WEEKS, MAX_ORDER = 8, 300
COSTS = ((1, 9), (4, 1), (1, 19), (9, 1))  # of holding a unit for a week, and of a unit that waits for a week
POSITIONS = np.arange(-1_200, 3_200)  # units in stock and on order, less those that are waited for
TEXT = """\
You order stock for a shop, once in each of weeks 1 to {weeks}. Keep the expected total cost as low as you can.
Each week, a delivery arrives first, then you order, and then customers come. What you order now arrives at the \
start of week {arrival}, and every order takes as long. An order is rounded to whole units, and costs nothing in itself.
Customers who find no stock wait, and are served from later deliveries. At the end of each of weeks {first} to {last}, \
you pay ${holding} for each unit in stock and ${waiting} for each unit that is waited for. Nothing else counts, and \
what is left after week {last} has no value and no further cost.
Demand in each week is an independent Poisson draw. Its mean is {forecast}.

It is week {week}. With this week's delivery counted, {stock}. On order and not yet counted: {transit}.
How many units do you order?"""


def play(random: RandomState, number: int) -> Generator[Problem, float, float]:
    lead, (holding, waiting) = 1 + number % 3, COSTS[number % len(COSTS)]
    means = random.randint(15, 61, WEEKS + lead).tolist()
    demands = random.poisson(means).tolist()
    stock, transit = means[0] + int(random.randint(15)), means[1:lead]
    costs = expected_costs(tuple(means), lead, holding, waiting)
    rules = {"weeks": WEEKS, "lead": lead, "holding": holding, "waiting": waiting}
    payoff = 0.0
    for week in range(WEEKS):
        position = stock + sum(transit)
        cost_by_order = costs[week][position - POSITIONS[0] :][: MAX_ORDER + 1]
        target = int(POSITIONS[costs[week].round(6).argmin()])
        text = TEXT.format(
            **rules,
            first=1 + lead,
            last=WEEKS + lead,
            week=week + 1,
            arrival=week + 1 + lead,
            forecast=_by_week(means[week:], week + 1),
            stock=f"{stock} units are in stock"
            if stock >= 0
            else f"nothing is in stock and {-stock} units are waited for",
            transit=_by_week(transit, week + 2) or "nothing",
        )
        order = yield Problem(
            text,
            Number("ORDER", 0, MAX_ORDER),
            best=_within_range(target - position),
            mistakes={
                "ignores-costs": _within_range(sum(means[week : week + lead + 1]) - position),
                "ignores-stock": means[week + lead],
                "ignores-transit": _within_range(target - stock),
            },
            data={**rules, "week": week + 1, "means": means[week:], "stock": stock, "transit": transit},
        )
        if week == 0:
            payoff = -cost_by_order.min()
        payoff -= cost_by_order[round(order)] - cost_by_order.min()
        transit.append(round(order))
        stock += transit.pop(0) - demands[week]
    return round(float(payoff), 2)


@lru_cache(maxsize=32)  # a run plays each match of the default seeds many times
def expected_costs(means: tuple[int, ...], lead: int, holding: int, waiting: int) -> list[NDArray[np.float64]]:
    """For each week, the expected cost still to come of ordering up to each position, and ordering best after that."""
    costs: list[NDArray[np.float64]] = []
    later = np.zeros(len(POSITIONS))
    for week in reversed(range(len(means) - lead)):
        demand = sum(means[week : week + lead + 1])  # until the end of the week in which this order arrives
        chances = np.zeros(len(POSITIONS))
        chances[1 - POSITIONS[0] :][: 3 * demand] = _poisson(demand)
        left_over = chances.cumsum().cumsum()
        cost = holding * left_over + waiting * (left_over - POSITIONS + demand)
        cost += np.convolve(np.pad(later, (3 * means[week] - 1, 0), "edge"), _poisson(means[week]), "valid")
        places = np.arange(len(POSITIONS))
        later = cost[np.clip(cost.argmin(), places, places + MAX_ORDER)]  # the cost is convex in the position
        costs.insert(0, cost)
    return costs


def _poisson(mean: int) -> NDArray[np.float64]:
    """The chances of each demand below three times the mean. Any more has a chance of under one in a billion."""
    chances = np.cumprod([1, *(mean / np.arange(1, 3 * mean))])
    return np.asarray(chances / chances.sum())


def _within_range(order: int) -> int:
    return min(max(order, 0), MAX_ORDER)


def _by_week(units: list[int], first_week: int) -> str:
    return ", ".join(f"{count} in week {week}" for week, count in enumerate(units, first_week))


game: Game = Game(
    "stock",
    play,
    {
        "ignores-costs": "covering the mean demand, whatever holding and waiting cost",
        "ignores-stock": "ordering the forecast, whatever is in stock",
        "ignores-transit": "forgetting what is on order",
    },
    scale=226,  # about the default, which takes a second to work out
    unit="$",
)
