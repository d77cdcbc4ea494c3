"""Seeds, the random numbers that follow from them, and arrays of figures."""

from typing import Annotated, Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray
from pydantic import Field

MAX_SEED = 2**32 - 1
DEFAULT_SEEDS = (8, 42, 123)

Seed = Annotated[int, Field(ge=0, le=MAX_SEED, strict=True)]
Floats = NDArray[np.float64]


class _NoSeed(ISeedSequence):
    """`RandomState(seed)` first fills its state from the system, which takes most of its time and is overwritten."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> NDArray[Any]:
        return np.zeros(n_words, dtype)


def stream(seed: int, purpose: str) -> np.random.RandomState:
    """A generator for one purpose, so that a draw for one never moves another.

    NumPy keeps `RandomState` frozen across releases, which stored scores depend on.
    """
    random = np.random.RandomState(np.random.MT19937(_NoSeed()))  # type: ignore[arg-type]
    random.seed([seed, *purpose.encode()])
    return random
