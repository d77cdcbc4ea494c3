"""Confidence intervals for few observations."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

import numpy as np

Interval = tuple[float, float]
CONFIDENCE = 0.95
MOST_SCORE_GAP = 2  # so that one disaster in a score without bounds does not leave two models undecided for ever


def t_quantile(probability: float, degrees_of_freedom: float) -> float:
    if degrees_of_freedom == 2:  # the default three seeds, which have a closed form
        return (2 * probability - 1) / math.sqrt(2 * probability * (1 - probability))
    from scipy.special import stdtrit  # slow to import, and most runs never need it

    return float(stdtrit(degrees_of_freedom, probability))


def paired_error(differences: Sequence[float]) -> tuple[float, int]:
    """Returns the standard error of their mean, and its degrees of freedom. One gives no bound."""
    if len(differences) < 2:
        return math.inf, 1
    return float(np.std(differences, ddof=1)) / math.sqrt(len(differences)), len(differences) - 1


def t_interval(differences: Sequence[float]) -> Interval | None:
    """Returns the interval of their mean."""
    error, freedom = paired_error(differences)
    margin = error and error * t_quantile((1 + CONFIDENCE) / 2, freedom)
    return (fmean(differences) - margin, fmean(differences) + margin) if margin < math.inf else None


def wilson_interval(hits: float, tries: float) -> Interval | None:
    if not tries:
        return None
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    centre = (hits + z**2 / 2) / (tries + z**2)
    margin = z * math.sqrt(hits * (tries - hits) / tries + z**2 / 4) / (tries + z**2)
    return max(0.0, centre - margin), min(1.0, centre + margin)
