"""Numbers for the arithmetic that runs in every block."""

import numpy as np


def constant(value: float) -> np.ndarray:
    """numpy converts a plain number at each use, which doubles the time of a small operation."""
    return np.array(value, np.float32)


ZERO, ONE = constant(0), constant(1)
