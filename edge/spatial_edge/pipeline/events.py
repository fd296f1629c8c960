"""Follows one sound from its start to its end, and says when there is news of it."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from spatial_edge.arrays.geometry import wrap
from spatial_edge.frontend.stft import BLOCK, BLOCK_SECONDS, RATE, dbfs
from spatial_edge.listening.heading import mirror_in_world
from spatial_edge.listening.localizer import Localizer
from spatial_edge.listening.stream import ExtractedBlock
from spatial_edge.listening.track import Track
from spatial_edge.naming.namer import Namer
from spatial_edge.results import Event, PathPoint, Phase, Source

LOCATOR_HOLD_SECONDS = 3 * BLOCK_SECONDS  # it is trained to report a sound 2 to 4 blocks longer
PATH_POINTS, FIRST_PATH_STRIDE = 32, 4  # when the path is full, every other point goes
NEWS_DEGREES, NEWS_DB, NEWS_SECONDS = 10.0, 6.0, 0.25


class OpenEvent:
    def __init__(
        self,
        id: str,
        track: Track,
        localizer: Localizer,
        namer: Namer,
        start: float,
        audio_start: float,
    ) -> None:
        self.id, self.track, self.namer = id, track, namer
        self._localizer, self._array = localizer, localizer.array
        self.start = self._last_heard = start
        self._audio_start = audio_start
        self.power = 0.0  # lately
        self._energy = self._peak = 0.0
        self._blocks = self._detections = 0
        # The weight, and by weight: x, y, elevation and log distance.
        self._sums = (0.0, 0.0, 0.0, 0.0, 0.0)
        self._path: list[tuple[float, float, float, float]] = []  # time, and the track then
        self._stride = FIRST_PATH_STRIDE
        self._told = ("", 0.0, 0.0, 0.0)  # label, azimuth, peak and time of the last message
        self._note_position(start)

    def hear(self, blocks: Iterable[ExtractedBlock], now: float) -> None:
        """Takes the audio up to `now`, and the track's state then."""
        for block in blocks:
            sounding = self.track.sounding and (block.offset + BLOCK) / RATE > self.start
            power = float(block.samples.dot(block.samples)) / BLOCK
            self.power += 0.5 * (power - self.power)
            self._peak = max(self._peak, power)
            if sounding:
                self._energy += power
                self._blocks += 1
        if not self.track.silence:
            self._note_position(now)

    def _note_position(self, now: float) -> None:
        track, self._last_heard = self.track, now
        azimuth, elevation = self._in_world()
        turn = math.radians(azimuth)
        weight, (total, x, y, lift, reach) = track.weight, self._sums
        self._sums = (
            total + weight,
            x + weight * math.cos(turn),
            y + weight * math.sin(turn),
            lift + weight * elevation,
            reach + weight * math.log(track.distance),
        )
        self._latest = now, azimuth, elevation, track.distance
        self._heading = self._localizer.heading
        if self._detections % self._stride == 0:
            self._path.append(self._latest)
            if len(self._path) == PATH_POINTS:
                self._path, self._stride = self._path[::2], 2 * self._stride
        self._detections += 1

    def _in_world(self) -> tuple[float, float]:
        """The track's direction, on the side of the array that is reported."""
        azimuth, elevation = self._array.in_front(self.track.azimuth, self.track.elevation)
        heading = self._localizer.heading
        return wrap(azimuth + heading) if heading else azimuth, elevation

    def _known(
        self, azimuth: float, elevation: float, distance: float
    ) -> tuple[float | None, float | None, float | None]:
        """A position, less what this array cannot know."""
        if self._array.shape == "point" or not self.track.located:
            return None, None, None
        on_line, ranged = self._array.shape == "line", self.track.ranged
        return azimuth, None if on_line else elevation, distance if ranged else None

    def array_direction(self) -> tuple[float | None, float | None]:
        """Its present azimuth and elevation in the array's frame, where sounds are named."""
        direction = self._array.in_front(self.track.azimuth, self.track.elevation)
        return self._known(*direction, self.track.distance)[:2]

    def take_over(self, earlier: OpenEvent, samples: np.ndarray) -> None:
        """Carries on from an event of the same source, whose last `samples` are now its own."""
        self.power, self._last_heard = earlier.power, max(earlier._last_heard, self.start)
        blocks = samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK)
        powers = [power for power in np.square(blocks).mean(axis=1).tolist() if power]
        self._energy, self._blocks = sum(powers), len(powers)
        self._peak = max(powers, default=self.power)

    def has_news(self, now: float) -> bool:
        label, azimuth, peak, time = self._told
        moved = abs(wrap(self._latest[1] - azimuth)) > NEWS_DEGREES
        louder = dbfs(self._peak) > dbfs(peak) + NEWS_DB
        return self.namer.label != label or ((moved or louder) and now - time > NEWS_SECONDS)

    def source(self) -> Source:
        track, namer = self.track, self.namer
        position = self._known(*self._in_world(), track.distance)
        level = dbfs(self.power if track.sounding else 0)
        named = namer.label, namer.confidence
        heading = self._localizer.heading
        return Source(
            self.id, track.sounding, *named, *position, level, namer.scores, None, heading
        )

    def report(self, phase: Phase, now: float, cut: bool = False) -> Event:
        """An end is `cut` if the sound may still be going on at `now`."""
        end, points = None, self._path
        if points[-1] is not self._latest:
            points = [*points, self._latest]
        path = [PathPoint(time, *self._known(*position)) for time, *position in points]
        if phase == "end":
            self.namer.finish()
            faded = max(self._last_heard - LOCATOR_HOLD_SECONDS, self.start + BLOCK_SECONDS)
            cut = cut and (self.track.sounding or self._last_heard > now)
            end = max(now if cut else min(faded, now), self.start)
            path = [
                *(point for point in path[:-1] if point.time < end),
                path[-1]._replace(time=end),
            ]
        self._told = (self.namer.label, self._latest[1], self._peak, now)
        weight, x, y, lift, reach = self._sums
        azimuth, elevation, distance = self._known(
            math.degrees(math.atan2(y, x)), lift / weight, math.exp(reach / weight)
        )
        return Event(
            id=self.id,
            phase=phase,
            label=self.namer.label,
            confidence=self.namer.confidence,
            start=self.start,
            end=end,
            azimuth=azimuth,
            elevation=elevation,
            distance=distance,
            level_dbfs=dbfs(self._energy / self._blocks if self._blocks else self._peak),
            path=tuple(path),
            audio_start=self._audio_start,
            mirror_azimuth=mirror_in_world(self._array, azimuth, self._heading),
            azimuth_error=None if azimuth is None else self.track.error,
            peak_dbfs=dbfs(self._peak),
            scores=self.namer.means if phase == "end" else {},
            taught=tuple(self.namer.taught),
            azimuth_now=path[-1].azimuth,
            heading=self._heading,
        )
