"""From samples to the sound field: what the locator and every source's beams share."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from spatial_edge.arrays.geometry import MicArray
from spatial_edge.frontend.constants import constant
from spatial_edge.frontend.covariance import MEMORY, Covariance
from spatial_edge.frontend.levelling import Leveller
from spatial_edge.frontend.noise import BACKGROUND_STRIDE, NoiseFloor, background_floor
from spatial_edge.frontend.spin import Whitener, pair_products
from spatial_edge.frontend.stft import BLOCK, FRAMES, FREQUENCIES, HOP, USED_BINS, Stft, dbfs

MAX_MICS = 8  # pair products grow with the square of the count, and more mics add little
TINY = constant(1e-14)  # keeps digital silence finite; far under the power of one 24-bit step
ROUNDING = 1e-11 * HOP * HOP  # -110 dBFS: what taking out a constant leaves, alike in all channels
SNAPSHOT_BLOCKS = 4  # that share one covariance, since inverting it is costly
LEVEL_MEMORY = 0.97  # per block
DC_STEP = constant(0.1)  # per block
DC_JUMP = 0.03  # a larger change is the device's doing, and is followed at once
STUCK = 1e-3  # an input that stays at a value beyond this is broken, not just silent
SAMPLE_MEAN = np.full((BLOCK, 1), 1 / BLOCK, np.float32)
BAND_MEAN = np.kron(np.eye(USED_BINS // 12), np.full(12, 1 / 12)).astype(np.float32)  # 375 Hz each
BAND_MEAN = np.pad(BAND_MEAN, ((0, 0), (3, USED_BINS % 12 - 3)))  # clear of rumble
FRAME_MEAN = np.full(FRAMES, 1 / FRAMES, np.float32)


def band_rise(ratios: np.ndarray) -> float:
    """The highest mean of (bins,) ratios of powers in any band."""
    return max(BAND_MEAN.dot(ratios).tolist())


def spread_mics(array: MicArray, most: int = MAX_MICS) -> list[int]:
    """The channels to use: the first, then each time the one farthest from those chosen."""
    if len(array) <= most:
        return list(range(len(array)))
    gaps = np.linalg.norm(array.mics[:, None] - array.mics, axis=-1).round(6)
    chosen = [0]
    while len(chosen) < most:
        chosen.append(int(gaps[chosen].min(axis=0).argmax()))
    return sorted(chosen)


@lru_cache(1)  # one recording after another comes from the same array
def _whitener(array: MicArray) -> Whitener:
    return Whitener(array, FREQUENCIES[:USED_BINS])


class BlockSpectra(NamedTuple):
    """One block after the cheap half of the front end."""

    spectra: np.ndarray  # (mics, frames, USED_BINS)
    power: np.ndarray  # (bins,) at the first mic, over the block
    floor: np.ndarray  # (bins,) the same for the noise alone
    over_floor: np.ndarray  # (bins,) their ratio
    rise: float  # the most that any band stands over its floor, as a ratio of powers
    total: float  # the sum of `power`
    steady_rise: float  # the same as `rise`, of the floor over the room's lasting background
    samples: np.ndarray  # (mics, BLOCK)

    @property
    def level_dbfs(self) -> float:
        return dbfs(self.total / (HOP * HOP))


class SoundField:
    """One block, whitened, with the statistics of the blocks before it."""

    def __init__(
        self, index: int, heard: BlockSpectra, white: np.ndarray, past: Covariance, level: float
    ) -> None:
        self.index = index  # counts the fields
        self.heard = heard
        self.white = white  # (mics, frames, bins)
        self.heading = 0.0  # the direction that the array faced
        self.past = past
        self.level = level  # the recent peak of `heard.total`
        # By steering vector. Kept here, so that a vector no longer in use holds on to no field.
        self.beams: dict[object, tuple[np.ndarray, np.ndarray]] = {}
        self.products = pair_products(white)  # (mics, mics, frames, bins)
        diagonal = self.products.reshape(-1, FRAMES, USED_BINS)[:: len(white) + 1]
        self.power = np.add.reduce(diagonal, initial=TINY)
        # In the covariance; loud moments would otherwise own it long after they have passed.
        self.weights = np.reciprocal(np.sqrt(self.power))

    @cached_property
    def surprise(self) -> np.ndarray:
        """(frames, bins) xᴴ R⁻¹ x: large where sound is louder, or from elsewhere, than lately."""
        return np.abs(np.einsum("ijtf,ijf->tf", self.products, self.past.inverse_products)) + TINY


class FrontEnd:
    """All of the front end's stream state. `hear` every block, then ask for its `field`."""

    def __init__(self, array: MicArray) -> None:
        channels = spread_mics(array)
        self._channels = channels if len(channels) < len(array) else slice(None)
        self.array = array.subset(channels) if len(channels) < len(array) else array
        self.whiten = _whitener(self.array)
        self._leveller = Leveller(len(channels))
        self._noise, self._background = NoiseFloor(), background_floor()
        self._blocks = 0  # that held more than digital silence
        self._steady_rise = 1.0
        self._covariance = np.zeros((len(channels), len(channels), USED_BINS), np.float32)
        self._fields = 0
        self._level = 0.0
        self.gains = self._leveller.gains  # (mics, 1, 1), changed in place
        self.restart()

    def restart(self) -> None:
        """Forgets the last samples, as after a gap."""
        self._stft = Stft(len(self.array))
        self._dc: np.ndarray | None = None
        self._stuck = False

    def hear(self, block: np.ndarray) -> BlockSpectra:
        """Takes (mics, BLOCK) samples."""
        block = np.ascontiguousarray(block[self._channels])
        # A DC offset would leak into the low bins, where it looks like a source overhead.
        mean = block.dot(SAMPLE_MEAN)
        if self._dc is None or abs(mean.item(0) - self._dc.item(0)) > DC_JUMP:
            self._dc = mean
        self._dc += DC_STEP * (mean - self._dc)
        spectra = self._stft(block, self._dc)[..., :USED_BINS]
        power = FRAME_MEAN.dot(np.square(np.abs(spectra[0]))) + TINY
        total = float(np.add.reduce(power))
        if silent := total < ROUNDING or self._stuck:
            spectra, power = np.zeros_like(spectra), np.full_like(power, TINY)
            if total < ROUNDING:
                self._stuck = abs(mean[0, 0]) > STUCK
            else:  # the step from a stuck value back to sound would pass for a click
                self.restart()
        floor = self._noise(power)
        over_floor = power / floor
        if silent:  # a muted input says nothing of the room
            self._steady_rise = 1.0
        else:
            self._blocks += 1
            if self._blocks % BACKGROUND_STRIDE == 0:
                self._steady_rise = band_rise(np.minimum(floor, power) / self._background(power))
        rise, steady_rise = band_rise(over_floor), self._steady_rise
        return BlockSpectra(spectra, power, floor, over_floor, rise, total, steady_rise, block)

    def field(self, heard: BlockSpectra) -> SoundField:
        """The costly half of the work, which a quiet room can go without."""
        if not self.array.ambisonic:
            self._leveller.update(heard.spectra, heard.over_floor)
        levelled = (heard.spectra.view(np.float32) * self.gains).view(np.complex64)
        if self._fields % SNAPSHOT_BLOCKS == 0:
            self._past = Covariance(self._covariance)
        faded = self._level + (1 - LEVEL_MEMORY) * (heard.total - self._level)
        self._level = max(heard.total, faded)
        field = SoundField(self._fields, heard, self.whiten(levelled), self._past, self._level)
        self._fields += 1
        self._covariance = self._covariance * MEMORY
        self._covariance += np.einsum("ijtf,tf->ijf", field.products, field.weights)
        return field
