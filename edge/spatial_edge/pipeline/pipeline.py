"""The whole job as one object: samples in, steps out. It has no I/O, threads or clock."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from spatial_edge.alerts.decider import Decider
from spatial_edge.alerts.policy import WATCHED
from spatial_edge.alerts.rules import Rules
from spatial_edge.arrays.geometry import MicArray, wrap
from spatial_edge.capture.mic_monitor import MicMonitor
from spatial_edge.config.rules import AlertTiming, RulesConfig, Sector
from spatial_edge.frontend.stft import BLOCK, HOP, RATE, SILENT_DBFS
from spatial_edge.inference.network import Models
from spatial_edge.listening.heading import Turning
from spatial_edge.listening.localizer import Localizer
from spatial_edge.listening.stream import SteeredStream
from spatial_edge.listening.track import MAX_SOURCES, Track
from spatial_edge.naming.cutter import WINDOW, Reviewer, WindowCutter, review
from spatial_edge.naming.rhythms.detector import Rhythm, RhythmDetector
from spatial_edge.naming.tagger import Tagger
from spatial_edge.naming.window import WINDOW_BLOCKS
from spatial_edge.pipeline.source import Context, FollowedSource, News, joined
from spatial_edge.pipeline.stages import stages
from spatial_edge.results import Step

CEILING = 1e3  # a sample beyond this is corrupt, like NaN
BUSY_PATIENCE, QUIET_PATIENCE = WINDOW_BLOCKS // 2, 2 * WINDOW_BLOCKS


class Pipeline:
    """Finds, extracts and names the sounds in one stream from `array`, and raises alerts.

    Its public attributes may be changed between calls. Sources beyond the loudest
    `max_extracted` get a plain beam, which costs little and separates little.
    """

    def __init__(
        self,
        array: MicArray,
        models: Models,
        *,
        tagger: Tagger | None = None,
        ids: Iterator[str] | None = None,
    ) -> None:
        self._detector_for, self.tagger = stages(array, models, tagger)
        self.array = array
        self.thresholds = dict(self.tagger.thresholds)
        self.watched = set(WATCHED)  # the labels that raise alerts, beside those taught
        self.timings: dict[str, AlertTiming] = {}
        self.reviewer: Reviewer | None = None
        self.max_extracted = MAX_SOURCES
        self._heading: float | None = None
        self._turning = Turning()
        self.mics = MicMonitor(array)
        self._extractor = models.extractor
        self._ids = ids or map(str, itertools.count(1))
        self._rules = Rules({}, RulesConfig(), array)
        self._decider = Decider(self._rules, self.thresholds, self.timings, ids)
        self._block = np.zeros((BLOCK, len(array)), np.float32)
        self._filled = 0
        self._offset = 0  # of the block being filled
        self._sources: dict[Track, FollowedSource] = {}
        self._bearings: dict[str, tuple[float, float | None]] = {}
        self._steered: dict[str, SteeredStream] = {}
        self._listen_through(array, slice(None))

    @property
    def heading(self) -> float | None:
        """The direction in the world that the array faces, in degrees counter-clockwise.

        With one, bearings and zones are the world's. It holds for the blocks that end from now on.
        """
        return self._heading

    @heading.setter
    def heading(self, degrees: float | None) -> None:
        if degrees is not None and not math.isfinite(degrees):
            raise ValueError(f"expected a heading in degrees, or None, got {degrees}")
        self._heading = None if degrees is None else float(degrees)

    @property
    def patience(self) -> int:
        """How many blocks may gather before the next call, if none of them holds an onset.

        That holds back no `start` in the making, and no alert of a sound that has begun.
        """
        if self._localizer.tracker.undecided or self._heading is not None:
            return 1
        every = BUSY_PATIENCE if self._sources or self._localizer.sounding else QUIET_PATIENCE
        return every - (self._offset - self._context.origin) // BLOCK % every

    def process(self, samples: np.ndarray, playback: np.ndarray | None = None) -> list[Step]:
        """Takes any number of (samples, mics) floats at 16 kHz; gives a step for each block.

        `playback` is what the device itself played during them.
        """
        if samples.ndim != 2 or samples.shape[1] != len(self.array) or samples.dtype.kind != "f":
            raise ValueError(
                f"expected floats of shape (samples, {len(self.array)}), "
                f"got {samples.dtype} of shape {samples.shape}"
            )
        if playback is not None:
            self._rules.hear_playback(playback)
        steps = []
        if (self._heading is None) != (self._rules.heading is None):
            steps += self._interrupt()  # an event's bearings are all in one frame
        self._rules.heading = self._heading
        while len(samples):
            part, samples = samples[: BLOCK - self._filled], samples[BLOCK - self._filled :]
            self._block[self._filled : self._filled + len(part)] = part
            self._filled += len(part)
            if self._filled == BLOCK:
                self._mend_block()
                if self.mics.update(self._block):
                    steps += self.use_mics(self.mics.usable)
                steps.append(self._step())
        return steps

    def finish(self) -> list[Step]:
        """Gives the audio that is still held back, and ends every open event and alert."""
        steps, now = self._flush(), self._offset / RATE
        if cleared := self._decider.clear_all(now):
            steps.append(Step(now, SILENT_DBFS, alerts=cleared))
        return steps

    def skip(self, samples: int) -> list[Step]:
        """Marks a gap in the stream: open events end before it, and later times count it in.

        Open alerts stay for their usual hold, so that a hiccup does not raise them twice.
        """
        steps = self._flush()
        self._offset += samples
        self._rules.playback.advance(self._offset)
        self._begin()
        step = self._decider.decide(Step(self._offset / RATE, SILENT_DBFS), (), self.watched)
        return [*steps, step] if step.alerts else steps

    def set_rules(self, zones: Mapping[str, Sector], rules: RulesConfig) -> None:
        self._rules.configure(zones, rules)

    def steer(self, id: str, azimuth: float, elevation: float | None = None) -> None:
        """Gives the sound from a bearing, as `Audio` with this id, in every step from now on.

        Without an elevation the bearing is taken as rough, and locks on to a source near it.
        """
        self._bearings[id] = azimuth, elevation

    def release(self, id: str) -> None:
        self._bearings.pop(id, None)
        self._steered.pop(id, None)

    def use_mics(self, channels: Sequence[int]) -> list[Step]:
        """Listens through these channels alone. Open events end, as their bearings may change."""
        steps = self._interrupt()
        self._listen_through(self.array.subset(channels), list(channels))
        return steps

    def _listen_through(self, array: MicArray, channels: list[int] | slice) -> None:
        self._channels = channels
        self._localizer = Localizer(array, self._detector_for)
        self._rhythms = RhythmDetector(array)
        self._begin()

    def _begin(self) -> None:
        """Starts an unbroken stretch of the stream, whose windows count from here."""
        shared = self._localizer, self._extractor, self.tagger, self.thresholds, self._ids
        self._context = Context(*shared, self._offset)
        self._room = WindowCutter(self.tagger, self._offset)
        self._room_sounded = False  # in the window being filled

    def _mend_block(self) -> None:
        if not np.vdot(self._block, self._block) < CEILING:  # far quicker than finding the peak
            self._block[~(np.abs(self._block) < CEILING)] = 0

    def _flush(self) -> list[Step]:
        """Pads the input until the overlap-add, which runs a hop behind, has given all of it."""
        end, steps = self._offset + self._filled, []
        has_audio = (self._sources or self._bearings) and end > self._context.origin
        while has_audio and self._offset - HOP < end:
            self._block[self._filled :] = 0
            self._mend_block()
            steps.append(self._step(end))
        self._offset, self._filled = end, 0
        return steps + self._interrupt()

    def _interrupt(self) -> list[Step]:
        if self._offset == self._context.origin:
            return []
        news = News(self._offset)
        self._name(self._sources.values(), news)
        for source in self._sources.values():
            self._end(source, news, cut=True)
        self._sources.clear()
        self._steered.clear()
        self._localizer.restart()
        self._begin()
        return [self._judged(news, SILENT_DBFS)] if news.events or news.windows else []

    def _step(self, end: int | None = None) -> Step:
        """Runs the block that has just been filled. Past `end` it holds only padding."""
        localizer, offset, heading = self._localizer, self._offset, self._rules.heading
        block = self._rules.playback.cancelled(offset, self._block.T[self._channels])
        if (ids := self._rules.stopped(offset + BLOCK)) or localizer.stopped:
            localizer.stopped = [own for own, one in self._sources.items() if one.event.id in ids]
        heard = localizer.hear(offset, block, bool(self._bearings), heading)
        self._offset, self._filled = offset + BLOCK, 0
        news = News(self._offset if end is None else min(end, self._offset))
        self._follow(news, starting=end is None)
        self._room.add(offset, heard.spectra[0])
        self._room_sounded = self._room_sounded or localizer.sounding
        if (self._offset - self._context.origin) % WINDOW == 0:
            self._name(self._sources.values(), news)
            for source in self._sources.values():
                source.renew(news)
        for source in self._sources.values():
            source.tell(news)
        for id, (azimuth, elevation) in self._bearings.items():
            if id not in self._steered:
                self._steered[id] = SteeredStream(localizer, self._extractor)
            aim = wrap(azimuth - heading) if heading else azimuth
            if pieces := self._steered[id].towards(aim, elevation):
                news.audio.append(joined(id, pieces, self._context.origin, news.stop))
        rhythms = self._rhythms.hear(self._offset / RATE, heard.spectra, localizer.bearings())
        if heading is not None:
            self._turning.face(heading, news.now)
            rhythms = [
                replace(one, azimuth=self._turning.in_world(one.azimuth, since=one.start))
                for one in rhythms
            ]
        step = self._judged(news, heard.level_dbfs, rhythms)
        step.spectra, step.heard = heard.spectra[0], localizer.as_heard(offset, heard.samples)
        return step

    def _follow(self, news: News, starting: bool) -> None:
        tracks = self._localizer.tracker.sources
        for track in [track for track in self._sources if track not in tracks]:
            self._name([self._sources[track]], news, room=False)
            self._end(self._sources.pop(track), news)
        for rank, track in enumerate(sorted(tracks, key=self._priority)):
            thorough = rank < self.max_extracted
            if track in self._sources:
                self._sources[track].advance(thorough, news)
            elif starting:
                self._sources[track] = FollowedSource(track, self._context, thorough, news)

    def _priority(self, track: Track) -> tuple[bool, float]:
        """Sounding before paused, and loud before quiet; a new source counts as loud."""
        source = self._sources.get(track)
        return not track.sounding, -source.event.power if source else -np.inf

    def _name(self, sources: Collection[FollowedSource], news: News, room: bool = True) -> None:
        """Scores what has come since the last call: the sources first, and then the room."""
        windows = [window for source in sources for window in source.windows()]
        if room:
            # A taught sound can end in silence, so the reviewer hears even that.
            sounded, self._room_sounded = self._room_sounded, False
            windows += self._room.cut(scored=sounded) if sounded or self.reviewer else ()
            self._room.discard()
        if self.reviewer:
            review(windows, self.reviewer)
        for source in sources:
            source.name(windows, news)
        news.windows += [window for window in windows if window.scores]

    def _end(self, source: FollowedSource, news: News, cut: bool = False) -> None:
        news.events.append(source.event.report("end", news.now, cut))
        if self.reviewer:
            self.reviewer.forget(source.id)

    def _judged(self, news: News, level_dbfs: float, rhythms: Sequence[Rhythm] = ()) -> Step:
        """The step, less what the rules withhold, and with its alerts."""
        sources = tuple(source.event.source() for source in self._sources.values())
        step = Step(news.now, level_dbfs, sources, tuple(news.events), tuple(news.audio))
        step = self._rules.apply(step)
        step.windows = tuple(news.windows)
        if heading := self._localizer.heading:  # they were named in the array's frame
            for window in step.windows:
                window.azimuth = None if window.azimuth is None else wrap(window.azimuth + heading)
        return self._decider.decide(step, rhythms, self.watched)
