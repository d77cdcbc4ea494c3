"""Marginal tax schedules and their revision. Rates are in percent."""

import itertools

import numpy as np

from llm_economist.economy import Floats

THREE_BRACKETS = (0.0, 90_000.0, 159_100.0)
US_FEDERAL_BRACKETS = (0.0, 11_600.0, 47_150.0, 100_525.0, 191_950.0, 243_725.0, 609_350.0)
US_FEDERAL_RATES = (10.0, 12.0, 22.0, 24.0, 32.0, 35.0, 37.0)

RATE_STEP = 10
MAX_DELTA = 20
DELTAS = tuple(range(-MAX_DELTA, MAX_DELTA + 1, RATE_STEP))
RATE_GRID = tuple(range(0, 101, RATE_STEP))


def bracket_ends(brackets: Floats) -> Floats:
    return np.append(brackets[1:], np.inf)


def income_tax(income: Floats, brackets: Floats, rates: Floats) -> Floats:
    in_bracket = np.clip(income[..., None], brackets, bracket_ends(brackets)) - brackets
    tax: Floats = (in_bracket * rates[..., None, :]).sum(axis=-1) / 100
    return tax


def allowed_delta(delta: float) -> int:
    """The nearest allowed change of a rate; halves go to the even multiple."""
    return round(max(-MAX_DELTA, min(MAX_DELTA, delta)) / RATE_STEP) * RATE_STEP


def revise(rates: Floats, deltas: Floats | tuple[int, ...]) -> Floats:
    revised: Floats = np.clip(rates + deltas, 0, 100)
    return revised


def combinations(values: tuple[int, ...], brackets: int) -> Floats:
    """Every way to give each bracket one of `values`, a row each."""
    return np.array(list(itertools.product(values, repeat=brackets)), dtype=float)
