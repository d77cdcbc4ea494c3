"""Can it tell which quotes are worth their fee, and when to stop asking?"""

from collections.abc import Generator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from llm_economist import Choice, Game, Problem

NAMES, STOP = "ABCDEFG", "STOP"
TEXT = """\
You are buying one part. Keep the expected total of its price and your fees as low as you can.
You can always buy it for ${fallback}. You can also ask suppliers for quotes, one at a time and each at most once. A \
quote costs that supplier's fee, whether or not you take it, and it stays open. A supplier's price is a whole number \
from its range, each as likely as any other, and independent of the other prices. When you stop, or have asked them \
all, you buy at the best price so far.

Quotes so far: {quotes}. The best price so far, the ${fallback} included, is ${best_price}.
Not yet asked:
{suppliers}
Which supplier do you ask next, or do you {stop}?"""


class Supplier(NamedTuple):
    low: int
    high: int
    fee: int


def play(random: RandomState, number: int) -> Generator[Problem, str, float]:
    """The payoff is what is saved, against buying at the fallback price at once."""
    fallback = int(random.randint(125, 141))
    steady = [(random.randint(96, 108), random.randint(2, 6)) for _ in range(3)]
    varied = [(random.randint(108, 125), random.randint(55, 85)) for _ in range(4)]
    ranges = random.permutation(steady + varied).tolist()
    suppliers = tuple(Supplier(mean - spread, mean + spread, int(random.randint(2, 9))) for mean, spread in ranges)
    prices = [int(random.randint(one.low, one.high + 1)) for one in suppliers]
    left, quotes = dict(zip(NAMES, suppliers, strict=True)), dict[str, int]()
    payoff = fallback - min(expected_costs(suppliers, fallback, list(left), fallback).values())
    while left:
        best_price = min([fallback, *quotes.values()])
        costs = expected_costs(suppliers, fallback, list(left), best_price)
        best = min(costs, key=costs.__getitem__)
        by_mean = {STOP: best_price} | {name: (one.low + one.high) / 2 + one.fee for name, one in left.items()}
        text = TEXT.format(
            fallback=fallback,
            best_price=best_price,
            quotes=", ".join(f"{name} ${price}" for name, price in quotes.items()) or "none",
            suppliers="\n".join(f"{name}: ${one.low} to ${one.high}, fee ${one.fee}" for name, one in left.items()),
            stop=STOP,
        )
        move = yield Problem(
            text,
            Choice("ASK", [*left, STOP]),
            best=best,
            mistakes={
                "ignores-spread": min(by_mean, key=by_mean.__getitem__),
                "first-offer": STOP if quotes else next(iter(left)),
                "asks-everyone": next(iter(left)),
            },
            data={"best_price": best_price, "suppliers": {name: one._asdict() for name, one in left.items()}},
        )
        payoff -= costs[move] - costs[best]
        if move == STOP:
            break
        quotes[move] = prices[NAMES.index(move)]
        del left[move]
    return round(payoff, 2)


def expected_costs(suppliers: tuple[Supplier, ...], fallback: int, left: list[str], price: int) -> dict[str, float]:
    """The expected cost still to come of each move, with the best moves after it. `price` is the best so far."""
    asking, unasked = _costs_of_asking(suppliers, fallback), sum(1 << NAMES.index(name) for name in left)
    return {STOP: price} | {name: round(float(asking[NAMES.index(name), unasked, price]), 6) for name in left}


@lru_cache(maxsize=32)  # a run plays each match of the default seeds many times
def _costs_of_asking(suppliers: tuple[Supplier, ...], fallback: int) -> NDArray[np.float64]:
    """The axes are who is asked, the set of those not yet asked (one bit for each), and the best price so far."""
    prices, sets = np.arange(fallback + 1), np.arange(1 << len(suppliers))
    sizes = np.array([int(unasked).bit_count() for unasked in sets])
    asking = np.full((len(suppliers), len(sets), len(prices)), np.inf)
    least = np.tile(prices.astype(float), (len(sets), 1))
    for size in range(1, len(suppliers) + 1):
        for place, (low, high, fee) in enumerate(suppliers):
            holding = sets[(sizes == size) & (sets >> place & 1 == 1)]
            chances = ((low <= prices) & (prices <= high)) / (high - low + 1)
            later = least[holding - (1 << place)]
            asking[place, holding] = fee + (chances * later).cumsum(axis=1) + (1 - chances.cumsum()) * later
            least[holding] = np.minimum(least[holding], asking[place, holding])
    return asking


game: Game = Game(
    "quotes",
    play,
    {
        "ignores-spread": "going by each supplier's mean price",
        "first-offer": "taking the first quote",
        "asks-everyone": "asking every supplier",
    },
    scale=17.8,  # about the default, which takes a second to work out
    unit="$",
)
