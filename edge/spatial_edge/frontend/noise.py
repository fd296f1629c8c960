"""The room's steady noise."""

import numpy as np

from spatial_edge.frontend.constants import constant

SPAN = 64  # blocks; the floor is the least power in the last one to two spans
SMOOTHING = constant(0.3)  # per block


class NoiseFloor:
    """Minimum statistics: follows a falling floor at once, and a rising one in 4 to 8 seconds."""

    def __init__(self) -> None:
        self._blocks = 0

    def __call__(self, power: np.ndarray) -> np.ndarray:
        if not self._blocks:
            self._smooth = self._recent = self._least = power
        self._blocks += 1
        step = SMOOTHING if self._blocks > 3 else 1 / self._blocks
        self._smooth = self._smooth + step * (power - self._smooth)
        self._recent = np.minimum(self._recent, self._smooth)
        self._least = np.minimum(self._least, self._smooth)
        if self._blocks % SPAN == 0 or self._blocks < 3:
            self._least, self._recent = self._recent, self._smooth
        return self._least
