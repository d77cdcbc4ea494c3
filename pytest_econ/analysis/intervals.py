"""Confidence intervals for few observations."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev

Interval = tuple[float, float]
CONFIDENCE = 0.95


def t_quantile(probability: float, degrees_of_freedom: float) -> float:
    from scipy.special import stdtrit  # slow to import, and most runs never need it

    return float(stdtrit(degrees_of_freedom, probability))


def t_interval(values: Sequence[float]) -> Interval | None:
    """For the mean. One value gives none."""
    if len(values) < 2:
        return None
    margin = t_quantile((1 + CONFIDENCE) / 2, len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return fmean(values) - margin, fmean(values) + margin


def wilson_interval(hits: int, tries: int) -> Interval | None:
    if not tries:
        return None
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    centre = (hits + z**2 / 2) / (tries + z**2)
    margin = z * math.sqrt(hits * (tries - hits) / tries + z**2 / 4) / (tries + z**2)
    return max(0.0, centre - margin), min(1.0, centre + margin)
