"""The device's own loudspeaker."""

import numpy as np
from scipy import signal

from spatial_edge.frontend.stft import RATE


def through_loudspeaker(rng: np.random.Generator, played: np.ndarray) -> np.ndarray:
    """A small one, up to 0.2 s late: it lacks bass, and its peaks are squashed unevenly."""
    driven = played / np.quantile(np.abs(played), 0.999) * rng.uniform(0.7, 1.5)
    distorted = np.tanh(driven + rng.uniform(0.03, 0.12) * driven**2)
    thin = signal.sosfilt(signal.butter(2, 150, "high", fs=RATE, output="sos"), distorted)
    return np.pad(thin, (int(rng.integers(RATE // 5)), 0))[: len(played)].astype(np.float32)
