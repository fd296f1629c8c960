"""Improves the audio that is extracted from a recording, in which the future can be heard too."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from spatial_edge.arrays.geometry import MicArray, wrap
from spatial_edge.errors import UserError
from spatial_edge.frontend.field import spread_mics
from spatial_edge.frontend.stft import RATE, InverseStft
from spatial_edge.listening import long_filter
from spatial_edge.listening.audio_buffer import AudioBuffer
from spatial_edge.listening.extract import SAME_SOURCE
from spatial_edge.listening.long_filter import FRAME, SEGMENT, STEP, Extracted, Segment
from spatial_edge.results import HANDED_OVER, Audio, Event, Step

LATE = RATE  # samples by which a new source's first audio may follow its time
CONTEXT = 3  # segments that a filter is fitted on; it serves the middle one


@dataclass(eq=False)
class _Place:
    """Events from one place share a filter, or each would teach it to cancel the others."""

    left_at: float | None = None  # the azimuth of its last event, if that has ended
    audio: AudioBuffer = field(default_factory=AudioBuffer)
    changes: AudioBuffer = field(default_factory=AudioBuffer)
    parts: deque[Extracted | None] = field(default_factory=lambda: deque([None] * CONTEXT, CONTEXT))
    synthesise: InverseStft | None = None

    def change(self, first: int, difference: np.ndarray, own: Extracted) -> None:
        self.changes.write(first, long_filter.limited(difference, own.samples[:SEGMENT]))

    def changed(self, audio: Audio) -> Audio:
        change = self.changes.read(audio.offset, audio.offset + len(audio.samples))
        return Audio(audio.id, audio.offset, audio.samples + change)


class Hindsight:
    """A filter from steps to steps, which holds each back for up to ten seconds of the recording.

    It has to `hear` the samples before it is given their steps. With `only`, it leaves the audio
    of any other id as it is. Steps lose their spectra, which would take much memory to hold.
    """

    def __init__(self, array: MicArray, only: str | None = None) -> None:
        self._mics, self._used, self._only = len(array), spread_mics(array), only
        self._unread: list[np.ndarray] = []  # (channels, samples), from a step before `_start`
        self._start = 0  # of the segment that comes next
        self._segments: deque[Segment] = deque()
        self._places: list[_Place] = []
        self._place_of: dict[str, _Place] = {}  # for the ids that go on
        self._held: deque[tuple[Step, list[_Place | None]]] = deque()

    def hear(self, samples: np.ndarray) -> None:
        """Takes (n, mics) samples, perhaps with the device's playback as a further column."""
        channels = samples.T[[*self._used, *range(self._mics, samples.shape[1])]]
        if not self._unread:
            self._unread.append(np.zeros((len(channels), STEP), np.float32))
        self._unread.append(channels)

    def __call__(self, steps: Iterable[Step]) -> Iterator[Step]:
        """If the steps break off, those that are held still come before the error."""
        try:
            for step in steps:
                self._hold(step)
                while step.time * RATE >= self._start + SEGMENT + LATE:
                    yield from self._advance()
        except (UserError, KeyboardInterrupt):
            yield from self._finish()
            raise
        yield from self._finish()

    def _finish(self) -> Iterator[Step]:
        while self._held:
            yield from self._advance()

    def _hold(self, step: Step) -> None:
        for event in step.events:
            if event.phase == "end" and event.id in self._place_of:
                self._place_of[event.id].left_at = event.azimuth_now
            elif event.phase == "start" and (place := self._place_left_by(event)):
                self._place_of[event.id], place.left_at = place, None
        audio = tuple(Audio(piece.id, piece.offset, piece.samples) for piece in step.audio)
        light = replace(step, audio=audio, windows=(), spectra=None, heard=None)
        self._held.append((light, [self._keep(piece) for piece in audio]))
        for event in step.events:
            if event.phase == "end":
                self._place_of.pop(event.id, None)

    def _place_left_by(self, event: Event) -> _Place | None:
        if event.azimuth is None:
            return None
        for place in self._places:
            if place.left_at is not None and abs(wrap(place.left_at - event.azimuth)) < SAME_SOURCE:
                return place
        return None

    def _keep(self, audio: Audio) -> _Place | None:
        if self._mics == 1 or self._only not in (None, audio.id):
            return None
        if (place := self._place_of.get(audio.id)) is None:
            self._places.append(place := self._place_of.setdefault(audio.id, _Place()))
        if audio.offset < place.audio.end:  # an event has handed its last seconds on
            place.audio.truncate(audio.offset)
        place.audio.write(audio.offset, audio.samples)
        return place

    def _advance(self) -> Iterator[Step]:
        """Takes in the next segment, filters the one before it, and gives the steps now done."""
        first, self._start = self._start - STEP, self._start + SEGMENT
        self._segments.append(segment := self._next_segment())
        for place in self._places:
            samples = place.audio.read(first, self._start)
            place.parts.append(Extracted(samples, segment) if samples.any() else None)
            place.audio.forget(self._start - STEP)
        self._filter(first - SEGMENT)
        if len(self._segments) == CONTEXT:  # the oldest is not needed again
            self._segments.popleft()
            for place in self._places:
                place.parts[0] = None
        while self._held and self._held[0][0].time * RATE <= first:
            step, places = self._held.popleft()
            pieces = zip(step.audio, places, strict=True)
            step.audio = tuple(place.changed(piece) if place else piece for piece, place in pieces)
            yield step
        for place in self._places:
            place.changes.forget(first - HANDED_OVER)
        going = self._place_of.values()
        self._places = [p for p in self._places if p in going or p.audio or any(p.parts)]

    def _next_segment(self) -> Segment:
        unread = np.hstack(self._unread or [np.zeros((1, 0), np.float32)])
        if (missing := STEP + SEGMENT - unread.shape[1]) > 0:
            unread = np.pad(unread, ((0, 0), (0, missing)))
        self._unread = [unread[:, SEGMENT:].copy()]
        return Segment(unread[:, : STEP + SEGMENT])

    def _filter(self, first: int) -> None:
        """Works out the changes in the middle segment, whose samples begin at `first`."""
        inverse = None
        for place in self._places:
            if (own := place.parts[1]) is None or not own.is_overlapped:
                if own and place.synthesise:  # lets the last change die away
                    place.change(first, place.synthesise.fade(SEGMENT), own)
                place.synthesise = None
                continue
            if inverse is None:
                inverse = long_filter.inverse_covariance(self._segments)
            around = [part for part in place.parts if part]
            spectra = long_filter.change(own, around, inverse)
            place.synthesise = place.synthesise or InverseStft(FRAME)
            place.change(first, place.synthesise(spectra), own)
