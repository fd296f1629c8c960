"""Lets blocks gather, since work done after a sleep costs far more than work that follows work.

The sound itself is looked at every few blocks, and a rise in it wakes the reader early. A source
needs two blocks to prove itself, so that delays its event by one block at most.
"""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue

import numpy as np

from spatial_edge.frontend.stft import BLOCK

LOOK, CALM_LOOK = 2 * BLOCK, 3 * BLOCK  # samples; the second while the reader is far from due
RISE = 2.0  # times the recent peak of the power
FADING = 0.7  # of that peak, at each look


class Pace:
    """Between whoever takes the sound in and its reader. Positions count samples of the stream."""

    def __init__(self) -> None:
        self._awaited = 0  # the position at which the reader is to be woken at the latest
        self._looked = 0
        self._prompt = True
        self._unseen: list[np.ndarray] = []
        self._peaks = [0.0, 0.0]
        self._nudges: SimpleQueue[None] = SimpleQueue()

    def allow(self, position: int, blocks: int) -> None:
        """The reader has got to `position`, and can wait for so many blocks."""
        if blocks > 1:
            self._awaited, self._prompt = position + blocks * BLOCK, False
        else:
            self.hurry()

    def hurry(self) -> None:
        """Wakes the reader for the next block. Safe in any thread, and in a signal handler."""
        if not self._prompt:
            self._awaited, self._prompt = 0, True
            self._nudges.put(None)

    @property
    def next_look(self) -> int:
        wait = BLOCK if self._prompt else self._awaited - self._looked
        if 0 < wait <= CALM_LOOK:
            return self._looked + min(wait, LOOK)
        return self._looked + (CALM_LOOK if wait > 2 * LOOK else LOOK)

    def nap(self, seconds: float) -> None:
        """Sleeps, unless the reader is in a hurry or comes to be."""
        if seconds > 0 and not self._prompt:
            with suppress(Empty):
                while not self._prompt:
                    self._nudges.get(timeout=seconds)

    def is_due(self, samples: np.ndarray, position: int) -> bool:
        """Takes all (n, mics + playback) samples, as they end at `position`."""
        self._unseen.append(samples)
        if position < self.next_look:
            return False
        unseen, self._unseen = self._unseen, []
        self._looked = position - position % BLOCK
        if self._prompt:
            self._peaks = [FADING * peak for peak in self._peaks]
            return True
        return self._has_risen(unseen) or position >= self._awaited

    def _has_risen(self, pieces: list[np.ndarray]) -> bool:
        """In the whole sound, or in its slope, which rumble and a DC offset do not reach."""
        whole = slope = 0.0
        # After a sleep each new kind of numpy call is costly, so all is done with dot products.
        for piece in pieces:
            if len(sound := piece.dot(_mics(piece.shape[1]))):
                energy, ends = float(sound.dot(sound)), sound.item(0) ** 2 + sound.item(-1) ** 2
                whole += energy
                slope += 2 * (energy - float(sound[1:].dot(sound[:-1]))) - ends
        count, risen = sum(map(len, pieces)) or 1, False
        for band, power in enumerate((whole / count, slope / count)):
            risen |= power > RISE * self._peaks[band]
            self._peaks[band] = max(FADING * self._peaks[band], power) if power < math.inf else 0.0
        return risen


@cache
def _mics(columns: int) -> np.ndarray:
    """Sums all columns but the playback."""
    return np.array([1] * (columns - 1) + [0], np.float32)
