"""How much of the device's playback the canceller leaves, in each block and band."""

from collections import deque

import numpy as np

from spatial_edge.frontend.stft import BLOCK

BAND_STARTS = sorted({*np.geomspace(6, BLOCK // 2, 29).astype(int).tolist()})[:-1]  # from 94 Hz
TAPER = np.sin(np.pi * (np.arange(BLOCK) + 0.5) / BLOCK).astype(np.float32)
KEPT_BLOCKS = 256  # for as long as an alert's evidence may look back
FADING = 0.6  # per block: the late echoes, which the filter is too short for, die slowest
SPLATTER = 0.003  # the share of the echo's power that distortion may put into any band
MOST_LEAK = 0.1
RISE, FALL = 1.2, 0.96  # per block; they hold the leak where a fifth of all blocks exceed it
MARGIN = 2.0  # times the expected residue, beyond which sound is the room's


def band_powers(samples: np.ndarray) -> np.ndarray:
    """(..., BLOCK) samples to (..., bands)."""
    power = np.square(np.abs(np.fft.rfft(samples * TAPER, norm="ortho")))
    return np.add.reduceat(power, BAND_STARTS, axis=-1)


class Residue:
    """In each band it is a share of the echo, the leak, which is learnt while the echo prevails."""

    def __init__(self) -> None:
        self._echo = np.zeros(len(BAND_STARTS))
        self._leak = np.full(len(BAND_STARTS), MOST_LEAK)
        # Each block's offset, what was expected, and all that the canceller left.
        self._blocks: deque[tuple[int, np.ndarray, np.ndarray]] = deque(maxlen=KEPT_BLOCKS)

    def hear(self, offset: int, echo: np.ndarray, left: np.ndarray, settled: bool) -> None:
        """Takes the first mic's block, as the canceller has split it."""
        echo_power, left_power = band_powers(np.stack([echo, left]))
        self._echo = np.maximum(echo_power + SPLATTER * echo_power.sum(), FADING * self._echo)
        self._blocks.append((offset, self._leak * self._echo, left_power))
        if not settled:
            self._leak[:] = MOST_LEAK
        elif left_power.sum() < MOST_LEAK * self._echo.sum():
            self._leak *= np.where(left_power > self._blocks[-1][1], RISE, FALL)
            np.clip(self._leak, 1e-5, MOST_LEAK, out=self._leak)

    def between(self, start: int, end: int) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """The blocks that lie wholly between two samples."""
        return [block for block in self._blocks if start <= block[0] <= end - BLOCK]

    def unexplained(self, start: int, end: int) -> float:
        """The `unexplained_share` of what the canceller left between two samples."""
        if not (blocks := self.between(start, end)):
            return 1.0
        _, expected, left = zip(*blocks, strict=True)
        return unexplained_share(np.array(left), np.array(expected))


def unexplained_share(heard: np.ndarray, expected: np.ndarray) -> float:
    """How much of (blocks, bands) powers, from 0 to 1, is too loud to be residue."""
    excess = np.maximum(heard - MARGIN * expected, 0)
    return float(np.sqrt(excess).sum() / (np.sqrt(heard).sum() + 1e-12))
