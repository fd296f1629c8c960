"""The first half of the pipeline: from blocks of samples to tracked sources."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from spatial_edge.arrays.geometry import MicArray, wrap
from spatial_edge.frontend.beams import Steerings
from spatial_edge.frontend.field import BlockSpectra, FrontEnd
from spatial_edge.listening.extract import LocatedBlock
from spatial_edge.listening.locate import Detector
from spatial_edge.listening.steady import OVER_BACKGROUND, SteadySounds
from spatial_edge.listening.track import Track, Tracker

REPLAY_BLOCKS = 6
# While no band rises this many times over its floor, the locator sleeps. It looks now and then all
# the same, which keeps its statistics fresh and finds a source that is perfectly steady.
WAKING_RISE = 4.0
AWAKE_BLOCKS, FIRST_AWAKE_BLOCKS, DOZE_BLOCKS = 2, 8, 32


class Heard(NamedTuple):
    """One block at the mics in use, without the device's own playback."""

    offset: int
    array: MicArray
    samples: np.ndarray  # (mics, BLOCK)
    gains: np.ndarray  # (mics, 1, 1), that level them
    heading: float | None
    # Each source that sounds or is settled, ignored ones too: its azimuth in the array's frame,
    # and whether it is settled.
    sources: list[tuple[float, bool]]


class Localizer:
    def __init__(self, array: MicArray, detector_for: Callable[[MicArray], Detector]) -> None:
        self._front = FrontEnd(array)
        self.array = self._front.array
        self.directional = len(array) > 1
        self.steerings = Steerings(self._front)
        self._detect = detector_for(self.array)
        self.sounding = False  # whether the last block held more than the room's lasting background
        self.recent: deque[LocatedBlock] = deque(maxlen=REPLAY_BLOCKS)  # consecutive, newest last
        self.heading: float | None = None  # as of the last block. Tracks are in the array's frame
        self.stopped: Sequence[Track] = ()  # known to be silent, whatever is detected there
        self.restart()

    def restart(self) -> None:
        """Forgets the sounds before a gap, but not the mics' levels or the room's noise."""
        self._front.restart()
        self._detect.restart()
        self.tracker = Tracker()
        self.steady = SteadySounds(self.array, self.tracker)
        self.recent.clear()
        self._awake = FIRST_AWAKE_BLOCKS
        self._slept: tuple[int, BlockSpectra] | None = None

    def hear(
        self, offset: int, block: np.ndarray, attentive: bool, heading: float | None = None
    ) -> BlockSpectra:
        """Takes (mics, BLOCK) samples. Unless `attentive`, a quiet block leaves `recent` empty."""
        heard = self._front.hear(block)
        self._awake -= 1
        self.sounding = heard.rise > WAKING_RISE or self.tracker.busy
        if attentive or self.sounding or not self._detect.may_sleep:
            self._awake = max(self._awake, AWAKE_BLOCKS)
        if self._awake > 0 and self._slept:
            self._locate(*self._slept)  # the onset may lie in its last samples
        self.steady.hear(heard)
        if heading != self.heading:
            if heading is not None and self.heading is not None and self.directional:
                self.steady.turn(wrap(heading - self.heading))
            self.heading = heading
        if self._awake > 0 or self._awake % DOZE_BLOCKS == 0:
            self._locate(offset, heard)
            self._slept = None
        else:
            self.tracker.update([])
            self.recent.clear()
            self._slept = offset, heard
        self.sounding = self.sounding or self.tracker.busy or heard.steady_rise > OVER_BACKGROUND
        return heard

    def as_heard(self, offset: int, samples: np.ndarray) -> Heard:
        sources = [(t.azimuth, t.settled) for t in self.tracker.sources if t.settled or t.sounding]
        return Heard(offset, self.array, samples, self._front.gains, self.heading, sources)

    def bearings(self) -> list[float]:
        """The azimuths of the sources that sound now, in the array's frame."""
        tracks = self.tracker.sources if self.directional else []
        known = (track for track in tracks if track.sounding and track.located)
        return [self.array.in_front(track.azimuth, track.elevation)[0] for track in known]

    def _locate(self, offset: int, heard: BlockSpectra) -> None:
        field = self._front.field(heard)
        field.heading = self.heading or 0.0
        spatial_spectrum = self._detect(field)
        detections = spatial_spectrum.detections
        for track in self.stopped:
            detections = self.tracker.apart_from(track, detections)
        self.steady.track(detections, heard)
        sounding, steady = self.tracker.sounding(), self.steady.parts
        self.recent.append(LocatedBlock(offset, field, spatial_spectrum, sounding, steady))
