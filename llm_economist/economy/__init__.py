"""The formulas of the economy. Arrays hold workers on their last axis; any axes before it are batches."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
