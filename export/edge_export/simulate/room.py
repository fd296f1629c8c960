"""Shoebox rooms: image sources for the early echoes, and diffuse noise for the tail."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import legendre
from scipy import fft

from edge_export.simulate import sphere
from edge_export.simulate.arrays import Build
from edge_export.simulate.diffuse import DiffuseField
from spatial_edge.arrays.geometry import SPEED_OF_SOUND
from spatial_edge.frontend.stft import FREQUENCIES, HOP, RATE

EARLY = 1536  # samples of a response that come from image sources
LEAD = 32  # samples before the direct sound, whatever the distance
OVERSAMPLING = 8  # fractional delays are interpolated linearly at this multiple of the rate
MARGIN = 0.2  # metres that a source keeps from the walls
DECAY_60_DB = np.log(1000)
EARLY_FREQUENCIES = fft.rfftfreq(EARLY, 1 / RATE)
# Reflections of one sign pile up near 0 Hz, where no real source or microphone works.
HIGH_PASS = (1 - 1 / (1 + 1j * EARLY_FREQUENCIES / 40)).astype(np.complex64)


@dataclass
class Room:
    build: Build
    size: np.ndarray  # metres
    centre: np.ndarray  # of the array
    rt60: float  # seconds, at 1 kHz
    walls: np.ndarray  # (3 axes, 2 sides) amplitude kept by a reflection
    dullness: float  # how much faster than 1 kHz the top octave dies, as an exponent
    scatter: float  # metres by which furniture displaces an image, for each reflection
    table: float  # amplitude of the reflection from just under the array; 0 without a table
    table_gap: float
    field: DiffuseField
    seed: int

    def holds(self, offsets: np.ndarray) -> bool:
        """Whether all (..., 3) positions, relative to the array, lie inside."""
        points = self.centre + offsets
        return bool(np.all(points > MARGIN) and np.all(points < self.size - MARGIN))

    def _images(self, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(images, 3) positions relative to the array, and the amplitude that each keeps."""
        reach = (EARLY + 100) / RATE * SPEED_OF_SOUND + 6
        axes, kept, bounces = [], [], []
        for length, at, source, (near, far) in zip(
            self.size, self.centre, self.centre + offset, self.walls, strict=True
        ):
            order = np.arange(-int(reach / length) - 1, int(reach / length) + 2)
            axes.append(order * length + np.where(order % 2, length - source, source) - at)
            kept.append(near ** np.abs(order // 2) * far ** np.abs((order + 1) // 2))
            bounces.append(np.abs(order))
        x, y, z = np.ix_(*axes)
        near_enough = np.nonzero(x**2 + y**2 + z**2 < reach**2)
        positions = np.stack([axis[i] for axis, i in zip(axes, near_enough, strict=True)], -1)
        amplitudes = np.prod([part[i] for part, i in zip(kept, near_enough, strict=True)], 0)
        orders = np.sum([part[i] for part, i in zip(bounces, near_enough, strict=True)], 0)
        if self.scatter:
            # Drawn for the whole lattice, so that an image keeps its place as its source moves.
            rng, lattice = np.random.default_rng(self.seed), tuple(map(len, axes))
            shifts = rng.uniform(-1, 1, (*lattice, 3))[near_enough]
            positions += self.scatter * np.minimum(orders, 4)[:, None] * shifts
            amplitudes *= np.where((orders > 2) & (shifts[:, 0] * shifts[:, 1] > 0), -1, 1)
        return positions, amplitudes

    def early(self, offset: np.ndarray, facing: float = 1.0) -> tuple[np.ndarray, float]:
        """The (mics, EARLY) response to a source at `offset`, and its power per sample at the end.

        `facing` is the gain of the direct sound, for a source that points at the array or away.
        """
        positions, amplitudes = self._images(offset)
        distances = np.linalg.norm(positions, axis=1)
        amplitudes /= distances
        amplitudes[distances.argmin()] *= facing
        arrival = (distances - distances.min()) / SPEED_OF_SOUND * RATE + LEAD
        late = (arrival > EARLY - 532) & (arrival < EARLY - 20)
        power = float(np.sum(amplitudes[late] ** 2) / 512)
        used = arrival < EARLY - 20
        directions = positions[used] / distances[used, None]
        amplitudes, arrival = amplitudes[used], arrival[used]
        if self.table:
            above = directions[:, 2] > 0
            detour = 2 * self.table_gap * directions[above, 2] / SPEED_OF_SOUND * RATE
            arrival = np.r_[arrival, arrival[above] + detour]
            amplitudes = np.r_[amplitudes * np.where(above, 1, 0.6), self.table * amplitudes[above]]
            directions = np.r_[directions, directions[above] * [1, 1, -1]]
        if self.build.sphere:
            spectra = _on_sphere(self.build, arrival, amplitudes, directions)
        else:
            delays = arrival[:, None] - directions @ self.build.offsets.T / SPEED_OF_SOUND * RATE
            spectra = _impulses(delays, amplitudes[:, None] * self.build.gains(directions))
        return fft.irfft(spectra * HIGH_PASS), power

    def tail(self, rng: np.random.Generator, power: float) -> np.ndarray:
        """(mics, samples) of echo that follow an early response which ended at `power`."""
        samples = HOP * int(np.ceil(0.75 * self.rt60 * RATE / HOP))
        rt60 = self.rt60 * (np.maximum(FREQUENCIES, 400) / 1000) ** -self.dullness
        since = (np.arange(samples // HOP + 1)[:, None] + 1) * HOP / RATE
        decay = np.exp(-DECAY_60_DB * (since / rt60 + EARLY / RATE * (1 / rt60 - 1 / self.rt60)))
        return self.field.noise(rng, samples, np.sqrt(power) * np.minimum(decay, 1))


def _impulses(delays: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
    """Band-limited impulses at (images, mics) fractional delays, as (mics, bins) spectra."""
    mics, length = delays.shape[1], EARLY * OVERSAMPLING
    fine = np.clip(delays * OVERSAMPLING, 0, length - 2) + length * np.arange(mics)
    index = fine.astype(int).ravel()
    later = (amplitudes * (fine % 1)).ravel()
    train = np.bincount(index, amplitudes.ravel() - later, mics * length)
    train += np.bincount(index + 1, later, mics * length)
    return fft.rfft(train.astype(np.float32).reshape(mics, length))[:, : EARLY // 2 + 1]


def _on_sphere(
    build: Build, arrival: np.ndarray, amplitudes: np.ndarray, directions: np.ndarray
) -> np.ndarray:
    """The same for mics on a rigid sphere: a train of impulses for each order of the series."""
    modes = sphere.modes(build.sphere, EARLY)
    cosines = directions @ (build.offsets.T / np.linalg.norm(build.offsets, axis=1))
    gains = legendre.legvander(cosines, len(modes) - 1).reshape(len(arrival), -1)
    trains = _impulses(np.broadcast_to(arrival[:, None], gains.shape), amplitudes[:, None] * gains)
    return np.sum(trains.reshape(-1, *modes.shape) * modes, axis=1)


def random_room(rng: np.random.Generator, build: Build, rt60: float | None = None) -> Room:
    size = rng.uniform([3.2, 3.2, 2.3], [10, 8.5, 3.6])
    rt60 = rt60 or rng.uniform(0.12, 0.8) * (1.5 if rng.random() < 0.06 else 1)
    surface = 2 * (size @ np.roll(size, 1))
    absorption = min(0.161 * size.prod() / surface / rt60, 0.95)  # Sabine
    furnished = rng.random() < 0.55
    unevenness = np.exp(rng.normal(0, 0.5 if furnished else 0.05, (3, 2)))
    clearance = rng.choice([0.25, 1.2, 1.4])
    height = rng.uniform(0.6, 1.4) if rng.random() < 0.85 else rng.uniform(0.3, 2.1)
    enlargement = sphere.DIFFUSE_ENLARGEMENT if build.sphere else 1
    apparent = replace(build.array, mics=build.array.mics * enlargement)
    return Room(
        build=build,
        size=size,
        centre=np.r_[rng.uniform(clearance, size[:2] - clearance), height],
        rt60=rt60 * (1.0 if furnished else 1.15),
        walls=np.sqrt((1 - absorption) ** (unevenness / unevenness.mean())),
        dullness=rng.uniform(0, 0.35) * furnished,
        scatter=rng.uniform(0.02, 0.15) * furnished,
        table=rng.uniform(0.3, 0.9) * (furnished and rng.random() < 0.45),
        table_gap=rng.uniform(0.004, 0.03) - min(build.offsets[:, 2].min(), 0),
        field=DiffuseField(apparent, horizontal=rng.uniform(0, 0.7)),
        seed=int(rng.integers(1 << 31)),
    )
