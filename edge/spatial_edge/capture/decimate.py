"""Live resampling from a multiple of 16 kHz, with 1.5 ms of delay where soxr holds back 40."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

SPAN = 48  # output samples that the filter covers
KAISER_BETA = 7.0  # flat to 7.3 kHz, and 70 dB down from 8.7
GROUP = 16  # output samples from one matrix product


class Decimator:
    """Streams (n, channels) float32 samples to one in `factor` of them."""

    def __init__(self, factor: int, channels: int) -> None:
        taps = SPAN * factor + 1
        kernel = np.sinc(np.linspace(-SPAN / 2, SPAN / 2, taps)) * np.kaiser(taps, KAISER_BETA)
        self._step = GROUP * factor
        self._filters = np.zeros((GROUP, self._step + SPAN * factor), np.float32)
        for row in range(GROUP):
            self._filters[row, row * factor :][:taps] = kernel / kernel.sum()
        self._rest = np.zeros((SPAN * factor, channels), np.float32)
        self._history = SPAN * factor

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        joined = np.concatenate([self._rest, samples])
        groups = (len(joined) - self._history) // self._step
        self._rest = joined[groups * self._step :]
        shape = groups, self._filters.shape[1], joined.shape[1]
        windows = as_strided(joined, shape, (self._step * joined.strides[0], *joined.strides))
        return (self._filters @ windows).reshape(-1, joined.shape[1])
