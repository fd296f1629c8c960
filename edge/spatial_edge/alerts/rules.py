"""Zones and rules: marks each event's zone and loudness, and withholds those to be ignored."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from spatial_edge.alerts.playback import EchoTest, Playback
from spatial_edge.alerts.zones import Zones
from spatial_edge.arrays.geometry import MicArray
from spatial_edge.config.rules import RulesConfig, Sector
from spatial_edge.errors import UserError
from spatial_edge.frontend.stft import RATE
from spatial_edge.labels import ALSO_TURNS_ON, EMERGENCIES
from spatial_edge.listening.audio_buffer import AudioBuffer
from spatial_edge.listening.heading import mirror_in_world
from spatial_edge.naming.window import WINDOW_SECONDS, Window
from spatial_edge.results import UNRECOGNISED, Audio, Event, Source, Step

LOUD_DBFS = -20.0
KEPT_ECHOES = 64
NAMING_SECONDS = 1.5  # where only some labels are ignored, a new sound has this long to be named
HELD = 2 * RATE  # samples kept of a withheld event, in case it is let through after all


@dataclass
class _Sound:
    heard: Event  # as the pipeline last gave it
    echo_test: EchoTest
    echo: bool = False  # it is withheld as the device's own playback
    told: Event | None = None  # as it was last passed on; None while it is withheld
    buffer: AudioBuffer = field(default_factory=AudioBuffer)


class Rules:
    """A filter from `Step` to `Step`. What it passes on still has one `start` and one `end`.

    A withheld event starts late if it stops being ignored. One that has started runs to its end,
    but keeps its old label in place of one that is ignored where it is.
    """

    def __init__(
        self, zones: Mapping[str, Sector], config: RulesConfig, array: MicArray | None = None
    ) -> None:
        self._array = array
        self.heading: float | None = None  # with one, azimuths and zones are the world's
        self.configure(zones, config)
        self.playback = Playback()
        self._sounds: dict[str, _Sound] = {}
        self._echoes: deque[str] = deque(maxlen=KEPT_ECHOES)  # ended events that were playback
        self._echo_heard = -math.inf  # when playback last sounded

    def configure(self, zones: Mapping[str, Sector], config: RulesConfig) -> None:
        for zone in config.ignore.keys() - zones.keys():
            raise UserError(
                f"rules.ignore names the zone {zone!r}, which is not among the zones "
                f"({', '.join(zones) or 'none'}). Add it under `zones`, or correct the name."
            )
        self._zones, self._has_zones = Zones(zones), bool(zones)
        self._config = config
        self._loud_dbfs = LOUD_DBFS if config.loud_dbfs is None else config.loud_dbfs

    def zone_at(
        self, azimuth: float | None, elevation: float | None = None, mirror: float | None = None
    ) -> str | None:
        if mirror is None and self._array:
            mirror = mirror_in_world(self._array, azimuth, self.heading)
        return self._zones.at(azimuth, mirror, elevation=elevation)

    def ignores(self, zone: str | None, label: str) -> bool:
        """An emergency is ignored only by its own name."""
        labels = self._config.ignore.get(zone, ()) if zone else ()
        if labels == "all" or label in EMERGENCIES:
            return label not in EMERGENCIES if labels == "all" else label in labels
        return label in labels or ALSO_TURNS_ON.get(label) in labels

    def silences(self, label: str, azimuth: float | None, elevation: float | None = None) -> bool:
        """Whether a sound from there must raise no alert of this label."""
        zone = self.zone_at(azimuth, elevation) if self._has_zones else None
        return label in self._config.silence or self.ignores(zone, label)

    def is_playback(self, window: Window) -> bool:
        """Whether a window is, or may yet turn out to be, the device's own sound."""
        if window.event is None:
            lately = self._echo_heard > window.start - WINDOW_SECONDS
            return lately or self.playback.fills(window.start, window.end)
        sound = self._sounds.get(window.event)
        return sound.echo if sound else window.event in self._echoes

    def stopped(self, now: int) -> list[str]:
        """The ids of the told events, if nothing has lately sounded but the device's playback."""
        if not (self._sounds and self.playback.settled):
            return []
        told = [id for id, sound in self._sounds.items() if sound.told]
        return told if told and self.playback.is_alone(now) else []

    def hear_playback(self, samples: np.ndarray) -> None:
        """Takes the playback channel of the samples that the pipeline is given next."""
        if self._config.ignore_playback:
            self.playback.hear(samples)

    def apply(self, step: Step) -> Step:
        self.playback.advance(round(step.time * RATE))
        if not (step.sources or step.events):
            return step

        if self._is_uneventful(step):
            return step

        for event in step.events:
            echo_test = EchoTest(self.playback, round(event.start * RATE))
            self._sounds.setdefault(event.id, _Sound(event, echo_test)).heard = event
        audio = []
        for piece in step.audio:
            if (sound := self._sounds.get(piece.id)) and not sound.told:
                sound.buffer.write(piece.offset, piece.samples)
            else:
                audio.append(piece)

        present = {source.id: source for source in step.sources}
        changed = {event.id for event in step.events}
        sources, events = [], []
        for id, sound in list(self._sounds.items()):
            source, ended = present.get(id), sound.heard.phase == "end"
            if ended:
                del self._sounds[id]
            if not sound.told:
                if self._withholds(sound, source, step.time):
                    sound.buffer.forget(sound.buffer.end - HELD)
                    continue
                if buffer := sound.buffer:
                    audio.append(Audio(id, buffer.start, buffer.read(buffer.start, buffer.end)))
                events.append(self._start(sound))
                changed.discard(id)
            if ended or id in changed or self._turned_loud(sound, source):
                events.append(self._continue(sound, source))
            if source:
                sources.append(self._placed(source, sound))
        return Step(step.time, step.level_dbfs, tuple(sources), tuple(events), tuple(audio))

    def _is_uneventful(self, step: Step) -> bool:
        """Most steps only carry on sounds that have been told, and need no change."""
        return (
            not (step.events or self._has_zones)
            and all(sound.told for sound in self._sounds.values())
            and all(source.level_dbfs < self._loud_dbfs for source in step.sources)
        )

    def _withholds(self, sound: _Sound, source: Source | None, time: float) -> bool:
        event = sound.heard
        zone, ended = (
            self.zone_at(event.azimuth, event.elevation, event.mirror_azimuth),
            event.phase == "end",
        )
        if self.ignores(zone, event.label):
            return True
        unnamed = event.label == UNRECOGNISED and not ended and time < event.start + NAMING_SECONDS
        if unnamed and zone in self._config.ignore:
            return True
        sounding = bool(source and source.sounding)
        sound.echo = sound.echo_test.is_playback(event, sound.buffer, round(time * RATE), sounding)
        if sound.echo and sounding:
            self._echo_heard = time
        if sound.echo and ended:
            self._echoes.append(event.id)
        return sound.echo

    def _marked(self, event: Event) -> Event:
        loud = bool(event.peak_dbfs >= self._loud_dbfs)
        return replace(
            event,
            zone=self.zone_at(event.azimuth, event.elevation, event.mirror_azimuth),
            loud=loud,
        )

    def _start(self, sound: _Sound) -> Event:
        event = replace(self._marked(sound.heard), phase="start", end=None)
        if sound.buffer:
            event = replace(event, audio_start=sound.buffer.start / RATE)
        sound.told, sound.buffer = event, AudioBuffer()
        return event

    def _turned_loud(self, sound: _Sound, source: Source | None) -> bool:
        quiet = sound.told is not None and not sound.told.loud
        return quiet and source is not None and source.level_dbfs >= self._loud_dbfs

    def _continue(self, sound: _Sound, source: Source | None) -> Event:
        heard, told = sound.heard, sound.told or sound.heard
        peak = max(heard.peak_dbfs, told.peak_dbfs, source.level_dbfs if source else -np.inf)
        phase: Literal["update", "end"] = "end" if heard.phase == "end" else "update"
        event = self._marked(
            replace(heard, phase=phase, peak_dbfs=peak, audio_start=told.audio_start)
        )
        if self.ignores(event.zone, event.label):
            event = replace(event, label=told.label, confidence=told.confidence)
        sound.told = event
        return event

    def _placed(self, source: Source, sound: _Sound) -> Source:
        if sound.told and sound.told.label != sound.heard.label:
            source = replace(source, label=sound.told.label, confidence=sound.told.confidence)
        mean, mirror = sound.heard.azimuth, sound.heard.mirror_azimuth
        if mirror is not None and mean is not None and source.azimuth is not None:
            mirror += mean - source.azimuth  # it moves the other way
            mirror += 2 * ((source.heading or 0) - (sound.heard.heading or 0))
        zone = self.zone_at(source.azimuth, source.elevation, mirror)
        return replace(source, zone=zone) if zone else source
