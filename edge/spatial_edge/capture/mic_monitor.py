"""Judges the mics by their signal: a device can look well and still deliver nothing of use."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from spatial_edge.arrays.geometry import MicArray

EVERY = 8  # blocks between looks, about half a second
PATIENCE = 3  # looks that must agree before a verdict changes
FLAT = 1e-14  # power; under the last bit of 24
FAINT = 1e-9  # power; the last bit of 16, where healthy channels may be equal or still by chance
DEAD = 1e-3  # of the typical mic's power
COPY = 1e-9  # of a channel's power that another does not explain; any mic's own noise is more
FULL_SCALE = 0.999
CLIPPED = 0.01  # share of samples at full scale
BUZZ_LOOKS = 6
BUZZ_POWER = 1e-2  # -20 dBFS
BUZZ_SPREAD = 1.1  # loudest over quietest look; even steady noise varies more


class Verdict(NamedTuple):
    """Mics count from 0, in the order of the geometry."""

    silent: bool = False  # all of them
    dead: tuple[int, ...] = ()
    copies: tuple[int, ...] = ()
    clipping: tuple[int, ...] = ()


class MicMonitor:
    """Feed it every block. `usable` is what to give to `Pipeline.use_mics`."""

    def __init__(self, array: MicArray) -> None:
        self._array = array
        self._blocks_to_skip = 0
        self._heard = False
        self._looks: deque[Verdict] = deque(maxlen=PATIENCE)
        self._powers: deque[float] = deque(maxlen=BUZZ_LOOKS)
        self.verdict = Verdict()
        self.usable = tuple(range(len(array)))

    @property
    def buzzing(self) -> bool:
        """Loud, and steadier than a room ever is."""
        powers = self._powers
        return len(powers) == BUZZ_LOOKS and max(max(powers) / BUZZ_SPREAD, BUZZ_POWER) < min(
            powers
        )

    def update(self, block: np.ndarray) -> bool:
        """Takes finite (samples, mics); tells whether `usable` has changed."""
        if self._blocks_to_skip:
            self._blocks_to_skip -= 1
            return False
        look = self._look(block)
        if look is not None:
            self._looks.append(look)
            # The first sound is believed at once, so that its event gets no false direction.
            if not self._heard and not look.silent:
                self._heard, self.verdict = True, look._replace(clipping=())
            elif self._looks.count(look) == PATIENCE:
                self.verdict = look
        self._blocks_to_skip = EVERY - 1 if self._heard else 0
        before = self.usable
        if not self.verdict.silent:
            self.usable = self._choose(self.verdict)
        return self.usable != before

    def _look(self, block: np.ndarray) -> Verdict | None:
        """None if the block is too faint to tell."""
        clipping: tuple[int, ...] = ()
        if np.maximum.reduce(size := np.abs(block), None) >= FULL_SCALE:
            shares = np.mean(size >= FULL_SCALE, axis=0)
            clipping = tuple(np.flatnonzero(shares > CLIPPED).tolist())
        samples = np.array(block.T, np.float64, order="C")
        samples -= np.add.reduce(samples, axis=1, keepdims=True) / len(block)
        products = (samples.dot(samples.T) / len(block)).tolist()
        powers = [row[mic] for mic, row in enumerate(products)]
        self._powers.append(max(powers))
        live = sorted(power for power in powers if power > FLAT)
        if not live:
            return Verdict(silent=True)
        typical = live[(len(live) - 1) // 2]
        if typical < FAINT:
            return self.verdict._replace(silent=False) if self.verdict.silent else None
        dead = [mic for mic, power in enumerate(powers) if power < DEAD * typical]
        alive = [mic for mic in range(len(powers)) if mic not in dead]
        copies = [
            a
            for a in alive
            if any(products[a][b] > (1 - COPY) * max(powers[a], powers[b]) for b in alive if b != a)
        ]
        if self._array.ambisonic:
            # A plane wave can silence a dipole or make it equal to W, but never all three at once.
            dead = dead if 0 in dead or len(dead) == 3 else []
            copies = copies if len(copies) > 2 else []
        return Verdict(False, tuple(dead), tuple(copies), clipping)

    def _choose(self, verdict: Verdict) -> tuple[int, ...]:
        """Nothing shows which of two equal channels is in its right place, so both are left out."""
        alive = [mic for mic in range(len(self._array)) if mic not in verdict.dead]
        distinct = [mic for mic in alive if mic not in verdict.copies]
        if len(distinct) < 2 or (self._array.ambisonic and len(distinct) < len(self._array)):
            return (alive[0],)
        return tuple(distinct)
