"""The streaming short-time Fourier transform and its inverse, one block at a time."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE = 16000  # Hz
FFT = 512
HOP = FFT // 2
BINS = FFT // 2 + 1
USED_BINS = BINS - 1  # the last holds next to nothing, and 256 divides into bands and vectors
FRAMES = 4  # frames in a block
BLOCK = FRAMES * HOP  # samples
BLOCK_SECONDS = BLOCK / RATE
FREQUENCIES = np.fft.rfftfreq(FFT, 1 / RATE)
SILENT_DBFS = -120.0


@cache
def _window(size: int, gain: int = 1) -> np.ndarray:
    """Root-Hann on both sides: the squares of half-overlapping windows sum to one."""
    return np.sin(np.pi * np.arange(size) / size).astype(np.float32) * np.float32(gain)


WINDOW = _window(FFT)


def dbfs(power: float) -> float:
    """A mean square in decibels from full scale."""
    return max(10 * math.log10(power + 1e-30), SILENT_DBFS)


def _frames(samples: np.ndarray, size: int = FFT) -> np.ndarray:
    """A view of (..., samples) as (..., frames, size), each overlapping the last by half."""
    return sliding_window_view(samples, size, axis=-1)[..., :: size // 2, :]


def _transform(frames: np.ndarray) -> np.ndarray:
    # Unscaled, numpy transforms float32 in double precision; so scale up here and down there.
    size = frames.shape[-1]
    spectra = np.fft.rfft(frames * _window(size, size), norm="forward")
    return spectra.astype(np.complex64, copy=False)


def stft(samples: np.ndarray, size: int = FFT) -> np.ndarray:
    """(..., (frames + 1) * size / 2) samples to (..., frames, size / 2 + 1) complex64 spectra."""
    return _transform(_frames(samples, size))


class Stft:
    """Turns each block into spectra. The first frame reaches one hop back into the last block."""

    def __init__(self, channels: int) -> None:
        self._samples = np.zeros((channels, HOP + BLOCK), np.float32)
        self._frames = _frames(self._samples)

    def __call__(self, block: np.ndarray, dc: np.ndarray | float = 0.0) -> np.ndarray:
        """(channels, BLOCK) samples, less their `dc`, to (channels, FRAMES, BINS) spectra."""
        self._samples[:, :HOP] = self._samples[:, BLOCK:]
        np.subtract(block, dc, out=self._samples[:, HOP:])
        return _transform(self._frames)


class InverseStft:
    """Overlap-add for one channel. Its output runs a hop behind the input of `Stft`."""

    def __init__(self, size: int = FFT) -> None:
        self._window, self._hop = _window(size), size // 2
        self._overlap = np.zeros(self._hop, np.float32)

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        """(frames, bins) spectra to a hop of float32 for each. Missing top bins count as zero."""
        hop = self._hop
        frames = np.fft.irfft(spectra, 2 * hop).astype(np.float32, copy=False)
        frames *= self._window
        hops = frames[:, :hop].copy()
        hops[0] += self._overlap
        hops[1:] += frames[:-1, hop:]
        self._overlap = frames[-1, hop:]
        return hops.ravel()

    def fade(self, samples: int) -> np.ndarray:
        """What silent spectra would give, for a whole number of blocks."""
        faded = np.zeros(samples, np.float32)
        faded[: self._hop], self._overlap = self._overlap, np.zeros_like(self._overlap)
        return faded
