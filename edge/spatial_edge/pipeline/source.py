"""One tracked source on its way through extraction and naming, as a series of events."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from spatial_edge.frontend.stft import BLOCK_SECONDS, HOP, RATE
from spatial_edge.inference.network import Network
from spatial_edge.listening.audio_buffer import AudioBuffer
from spatial_edge.listening.localizer import Localizer
from spatial_edge.listening.stream import ExtractedBlock, Piece, SourceStream
from spatial_edge.listening.track import Track
from spatial_edge.naming.cutter import WindowCutter
from spatial_edge.naming.namer import Namer
from spatial_edge.naming.tagger import Tagger
from spatial_edge.naming.window import Window
from spatial_edge.pipeline.events import OpenEvent
from spatial_edge.results import HANDED_OVER, Audio, Event

PRE_ROLL_BLOCKS = 2  # replayed from before a source was first detected, or heard again
TAIL_BLOCKS = 1  # extracted after it was last detected
LONGEST_SECONDS = 60.0  # a source that never stops becomes a series of events


class Context(NamedTuple):
    """What all sources share between two gaps in the stream."""

    localizer: Localizer
    extractor: Network
    tagger: Tagger
    thresholds: Mapping[str, float]
    ids: Iterator[str]
    origin: int  # the sample at which the last gap ended


@dataclass
class News:
    """What one block adds to the results."""

    stop: int  # the sample at which its input ends
    events: list[Event] = field(default_factory=list)
    audio: list[Audio] = field(default_factory=list)
    windows: list[Window] = field(default_factory=list)

    @property
    def now(self) -> float:
        return self.stop / RATE


def joined(id: str, pieces: list[Piece], origin: int, stop: int) -> Audio:
    """The pieces as one, without what lies before `origin` or after `stop`."""
    offset, samples = pieces[0][:2]
    if len(pieces) > 1:
        samples = np.concatenate([piece.samples for piece in pieces])
    first = max(offset, origin)
    blocks = [piece for piece in pieces if isinstance(piece, ExtractedBlock)]
    return Audio(id, first, samples[first - offset : stop - offset], blocks)


class FollowedSource:
    def __init__(self, track: Track, context: Context, thorough: bool, news: News) -> None:
        """Replays the source from before its onset, and starts its first event."""
        self._track, self._context = track, context
        self._stream = SourceStream(context.localizer, context.extractor)
        self._cutter = WindowCutter(context.tagger, context.origin)
        self._recent = AudioBuffer()
        self.id = next(context.ids)
        blocks = self._extract(self.id, PRE_ROLL_BLOCKS + track.age, thorough, news)
        audio_start = self._recent.start / RATE
        start = max(news.now - (track.age + 1) * BLOCK_SECONDS, audio_start)
        self.event = self._new_event(self.id, Namer(context.thresholds), start, audio_start)
        self.event.hear(blocks, news.now)
        news.events.append(self.event.report("start", news.now))

    def advance(self, thorough: bool, news: News) -> None:
        """Brings the audio and the event up to the present block."""
        if self._track.silence <= TAIL_BLOCKS:
            blocks = self._extract(self.event.id, PRE_ROLL_BLOCKS, thorough, news)
            self.event.hear(blocks, news.now)

    def windows(self) -> list[Window]:
        """The audio since the last call, scored."""
        windows = list(self._cutter.cut(*self.event.array_direction()))
        for window in windows:
            window.source, window.event, window.surest = self.id, self.event.id, self._track.surest
        return windows

    def name(self, windows: list[Window], news: News) -> None:
        """Takes the windows of all sources and the room. A change of sound starts a new event."""
        for window in windows:
            if window.source == self.id and window.event is not None:
                self._hear(window, news)
            elif window.source == self.id and window.taught:  # the room's, credited to this source
                self.event.namer.recognise(window)
                azimuth, elevation = self.event.array_direction()
                scores = {label: window.scores[label] for label in window.taught}
                own = Window(self.event.id, window.end, azimuth, elevation, window.spectra, scores)
                news.windows.append(replace(own, source=self.id, taught=window.taught))

    def _hear(self, window: Window, news: News) -> None:
        window.event = self.event.id
        if changed := self.event.namer.hear(window):
            namer = Namer(self._context.thresholds)
            for own in changed:
                namer.hear(own)
            self._hand_over(namer, changed[0].start, news)
            for own in changed:
                own.event = self.event.id

    def renew(self, news: News) -> None:
        """Cuts an event that has grown too long. The next carries its label on."""
        if self._track.sounding and news.now - self.event.start >= LONGEST_SECONDS:
            self._hand_over(self.event.namer, self._recent.end / RATE, news)

    def tell(self, news: News) -> None:
        if self.event.has_news(news.now):
            news.events.append(self.event.report("update", news.now))

    def _new_event(self, id: str, namer: Namer, start: float, audio_start: float) -> OpenEvent:
        return OpenEvent(id, self._track, self._context.localizer, namer, start, audio_start)

    def _extract(
        self, id: str, replay: int, thorough: bool, news: News
    ) -> Sequence[ExtractedBlock]:
        if not (pieces := self._stream.advance(self._track, replay, thorough)):
            return ()
        audio = joined(id, pieces, self._context.origin, news.stop)
        news.audio.append(audio)
        self._recent.write(audio.offset, audio.samples)
        self._recent.forget(self._recent.end - HANDED_OVER)
        for block in audio.blocks:
            self._cutter.add(block.offset + HOP, block.direct)
        return audio.blocks

    def _hand_over(self, namer: Namer, time: float, news: News) -> None:
        """Ends the event at `time`. The next one gets the audio since then, a second time."""
        recent, old = self._recent, self.event
        first = min(
            max(round(max(time, old.start) * RATE), recent.start, recent.end - HANDED_OVER),
            recent.end,
        )
        time = first / RATE
        news.events.append(replace(old.report("end", time, cut=True), audio_end=time))
        self.event = self._new_event(next(self._context.ids), namer, time, time)
        audio = Audio(self.event.id, first, recent.read(first, recent.end))
        self.event.take_over(old, audio.samples)
        news.audio.append(audio)
        news.events.append(self.event.report("start", news.now))
