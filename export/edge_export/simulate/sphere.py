"""Mics on a rigid sphere, which delays and shades what comes from its far side."""

from functools import lru_cache

import numpy as np
from scipy import special

from spatial_edge.arrays.geometry import SPEED_OF_SOUND
from spatial_edge.frontend.stft import RATE

DIFFUSE_ENLARGEMENT = 1.35  # in a diffuse field it acts as an open array about this much larger


@lru_cache(4)  # an array that is trained on alone has the same ball in every room
def modes(radius: float, samples: int) -> np.ndarray:
    """(orders, frequencies) b: a plane wave at angle g to a mic gives it sum b[n] P_n(cos g)."""
    frequencies = np.fft.rfftfreq(samples, 1 / RATE)
    size = np.maximum(2 * np.pi * frequencies * radius / SPEED_OF_SOUND, 0.01)  # ka
    order = np.arange(int(size.max()) + 4)[:, None]
    slope = special.spherical_jn(order, size, True) - 1j * special.spherical_yn(order, size, True)
    return ((2 * order + 1) * 1j ** (order - 1) / (size**2 * slope)).astype(np.complex64)
