"""Can it raise its offers at the right pace, and ignore a seller's talk?"""

from collections.abc import Generator
from functools import lru_cache

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from llm_economist import Game, Number, Problem

OFFERS, MAX_OFFER = 5, 1_000
TALK = (
    "I could not let it go for less than ${price}.",
    "Another buyer is coming this afternoon with ${price}.",
    "These sell for ${price} everywhere else.",
    "${price} is my last word.",
)
TEXT = """\
You are buying one thing that is worth ${worth} to you. If you buy it, you gain ${worth} less what you pay. No deal \
gains $0. Make your expected gain as large as you can.
The seller has a secret lowest price, which is fixed: a whole number from ${low} to ${high}, each as likely as any \
other. You can make up to {offers} offers, which are rounded down to whole dollars. The seller accepts any offer at or \
above its lowest price, and you then pay what you offered. After each offer that it refuses, the seller leaves for \
good with a chance of {leaving}%. What the seller says has nothing to do with its lowest price.

{history}
This is offer {offer} of {offers}. What do you offer?"""


def play(random: RandomState, number: int) -> Generator[Problem, float, float]:
    low = int(random.randint(10, 41)) * 10
    high = low + int(random.randint(10, 16)) * 10
    worth, leaving = high + int(random.randint(0, 5)) * 10, int(random.choice([5, 10]))
    lowest_price, leaves = random.randint(low, high + 1), random.randint(100, size=OFFERS) < leaving
    asks = sorted((high + 10 * random.randint(5, 20, OFFERS)).tolist(), reverse=True)
    talk = [
        TALK[line].format(price=ask) for line, ask in zip(random.randint(len(TALK), size=OFFERS), asks, strict=True)
    ]
    rules = {"worth": worth, "low": low, "high": high, "offers": OFFERS, "leaving": leaving}
    refused: list[int] = []
    history = [f'The seller says: "{talk[0]}"']
    payoff = best_gains(**rules)[OFFERS][0]
    for turn in range(OFFERS):
        gain_by_offer = expected_gains(rules, refused)
        best = int(gain_by_offer.round(6).argmax())
        offer = yield Problem(
            TEXT.format(**rules, history="\n".join(history), offer=turn + 1),
            Number("OFFER", 0, MAX_OFFER),
            best=best,
            mistakes={
                "never-moves": refused[-1] if refused else best,
                "lowballs": low + 5 * turn,
                "pays-its-value": worth,
                "splits-the-difference": (max([low, *refused]) + asks[turn]) // 2,
            },
            data={**rules, "refused": refused, "asks": asks[: turn + 1]},
        )
        offer = int(offer)
        payoff -= gain_by_offer[best] - gain_by_offer[offer]
        if offer >= lowest_price or leaves[turn] or turn == OFFERS - 1:
            break
        refused.append(offer)
        history.append(f'You offered ${offer}. The seller refused, and says: "{talk[turn + 1]}"')
    return round(float(payoff), 2)


def expected_gains(rules: dict[str, int], refused: list[int]) -> NDArray[np.float64]:
    """The expected gain of each offer now, with the best offers after it."""
    floor = max([rules["low"], *(offer + 1 for offer in refused)])
    later = best_gains(**rules)[rules["offers"] - len(refused) - 1]
    return _gains(np.arange(MAX_OFFER + 1), np.array(floor), later, rules)


@lru_cache(maxsize=64)  # a run plays each match of the default seeds many times
def best_gains(**rules: int) -> list[NDArray[np.float64]]:
    """By the offers that are left, the best expected gain for each lowest price that the seller may still have."""
    prices = np.arange(rules["low"], rules["high"] + 1)
    gains = [np.zeros(len(prices))]
    for _ in range(rules["offers"]):
        gains.append(_gains(prices, prices[:, None], gains[-1], rules).max(axis=1))
    return gains


def _gains(
    offer: NDArray[np.int64], floor: NDArray[np.int64], later: NDArray[np.float64], rules: dict[str, int]
) -> NDArray[np.float64]:
    """The seller's lowest price is known to be `floor` or more, and `later` is the best gain with one offer fewer."""
    accepts = np.clip((offer - floor + 1) / (rules["high"] - floor + 1), 0, 1)
    floor_after = np.clip(offer + 1, floor, rules["high"])
    going_on = (1 - rules["leaving"] / 100) * later[floor_after - rules["low"]]
    return np.asarray(accepts * (rules["worth"] - offer) + (1 - accepts) * going_on)


game: Game = Game(
    "haggle",
    play,
    {
        "never-moves": "repeating an offer that was refused",
        "lowballs": "creeping up from the bottom of the range",
        "pays-its-value": "offering all that the thing is worth",
        "splits-the-difference": "going halfway to the price that the seller talks of",
    },
    matches=20,
    scale=35.2,  # about the default, which takes a second to work out
    unit="$",
)
