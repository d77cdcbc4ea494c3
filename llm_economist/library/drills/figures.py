"""Numbers for a prompt. Each is rounded before its problem is solved, so the best answer follows from the text."""

import numpy as np

from llm_economist.core.answers import Random


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def rounded(number: float, digits: int) -> float:
    """Rounds to so many significant digits."""
    return float(f"{number:.{digits}g}")
