"""Keeps the tracks of steady sounds, which the noise floor takes in within seconds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spatial_edge.arrays.geometry import MicArray, wrap
from spatial_edge.frontend.field import BlockSpectra
from spatial_edge.frontend.noise import BACKGROUND_BLOCKS
from spatial_edge.listening.first_arrival import ToneLocator
from spatial_edge.listening.locate import Detection
from spatial_edge.listening.tones import LONG_TONE, LONGEST_NOTE, SETTLING, Tone, Tones
from spatial_edge.listening.track import HELD, Track, Tracker

AGREEMENT = 7.0  # degrees within which the locator may refine the bearing of a tone's onset
SAME_TONE = 30.0  # degrees within which a track is taken for the tone's own
ONSET_ERROR = 2.0  # degrees, expected of that bearing
NO_DISTANCE = 1.0  # what a track holds until it is ranged
GUESS = 0.85  # if the locator has never been this sure of a tone, it is wrong more often than not
CERTAIN = 0.99  # and at this it is right, whatever the onset said
# A track is a steady noise once the floor has taken it in, if it has been detected in this many
# blocks whose power stayed within this factor.
STEADY_BLOCKS, LEVEL_RANGE = 16, 3.0
CALM_RISE = 6.0  # times the floor, under which nothing sounds but what the floor holds
OVER_BACKGROUND = 10.0  # times the room's lasting background, from which the floor is a sound
RAISED = 6.0  # times the floor before its onset, in the bins that are a steady noise's own
STOPPED = 0.55  # the mean share of their steady power, under which it has stopped


class SteadyPart(NamedTuple):
    """What extraction needs to know of a steady sound in one block."""

    azimuth: float
    earlier_floor: np.ndarray  # (bins,) the noise floor before its onset
    lines: np.ndarray | None  # (bins,) True where a tone's partials lie; None for a noise
    alone: bool  # whether nothing else sounds

    def over_earlier_floor(self, heard: BlockSpectra) -> BlockSpectra:
        """The block as if the floor had not taken the sound in."""
        floor = np.minimum(self.earlier_floor, heard.floor)
        return heard._replace(floor=floor, over_floor=heard.power / floor)


@dataclass
class _HeldTone:
    track: Track
    azimuth: float
    sure: bool  # whether its first arrival overrules the locator

    def overrules(self, found: Detection) -> bool:
        """A bearing that was once known is not given up for a doubtful one."""
        doubtful = found.probability < (CERTAIN if self.sure else GUESS)
        known = self.track.surest > GUESS
        return known and doubtful and abs(wrap(found.azimuth - self.azimuth)) > AGREEMENT


class _Noise:
    """Whether one track's sound has become the floor, and whether it still goes on."""

    def __init__(self, earlier_floor: np.ndarray) -> None:
        self.earlier_floor = earlier_floor
        self.azimuth = 0.0  # where the locator last had it
        self.detected = 0  # blocks in which it did, with the room at one level
        self._level = 0.0  # the room's recent power
        self.lasted = 0  # blocks since it became steady
        self._weights: np.ndarray | None = None

    @property
    def is_steady(self) -> bool:
        return self._weights is not None

    def note(self, track: Track, total: float) -> None:
        if not self._level / LEVEL_RANGE < total < self._level * LEVEL_RANGE:
            self._level, self.detected = total, 0
        elif track.sounding:
            self.detected = min(self.detected + 1, 2 * STEADY_BLOCKS)
        else:
            self.detected = max(self.detected - 2, 0)
        if track.sounding and not self.is_steady:
            self.azimuth = track.azimuth

    def settle(self, floor: np.ndarray) -> None:
        self.detected = 0
        raised = floor > RAISED * self.earlier_floor
        # A sound from before the stream began raised nothing, so only the locator can keep it.
        if raised.any():
            self._weights, self._steady = raised / np.float32(raised.sum()), floor

    def goes_on(self, power: np.ndarray) -> bool:
        if self._weights is None:
            return False
        if np.minimum(power / self._steady, 1).dot(self._weights) < STOPPED:
            self._weights, self.detected, self.lasted = None, 0, 0
        return self._weights is not None


def _is_background(heard: BlockSpectra) -> bool:
    return heard.rise < CALM_RISE and heard.steady_rise < OVER_BACKGROUND


class SteadySounds:
    """Stands between the detector and the tracker. Azimuths are in the array's frame."""

    def __init__(self, array: MicArray, tracker: Tracker) -> None:
        self._directional, self._tracker = len(array) > 1, tracker
        self._locator = ToneLocator(array)
        self._tones = Tones()
        self.hear = self._tones.hear
        self._held: dict[Tone, _HeldTone] = {}
        self._noises: dict[Track, _Noise] = {}
        self._hums: list[float] = []  # the azimuths of noises that have joined the background
        self.parts: list[SteadyPart] = []  # of the last block tracked

    def turn(self, degrees: float) -> None:
        """The array has turned counter-clockwise, and the sounds have stayed."""
        self._tracker.turn(degrees)
        self._hums = [wrap(hum - degrees) for hum in self._hums]
        for tone in self._tones.present:
            tone.turned += degrees
        for held in self._held.values():
            held.azimuth = wrap(held.azimuth - degrees)
        for noise in self._noises.values():
            noise.azimuth = wrap(noise.azimuth - degrees)

    def track(self, detections: list[Detection], heard: BlockSpectra) -> None:
        """Updates the tracker with one block's detections, and with the sounds that go on."""
        self.parts = []
        if self._hums and _is_background(heard):
            detections = [found for found in detections if not self._is_hum(found)]
        if self._tones.present or self._held:
            detections = self._with_tones(detections, heard)
        if self._noises or self._tracker.sources:
            detections = self._with_noises(detections, heard)
        self._tracker.update(detections)

    def _near(self, track: Track, detections: list[Detection]) -> Detection | None:
        """The likeliest detection, if any is likely enough to keep the track."""
        tuning = self._tracker.tuning
        for found in detections:
            if found.probability > tuning.resume and track.gap(found.azimuth) < tuning.gate:
                return found
        return None

    def _with_tones(self, detections: list[Detection], heard: BlockSpectra) -> list[Detection]:
        """The detections, with one for each tone and without its ghosts."""
        tones, tracks = self._tones.present, self._tracker.tracks
        for tone in list(self._held):
            if tone not in tones or self._held[tone].track not in tracks:
                self._held.pop(tone).track.located = True
        for tone in tones:
            if tone.onset and not tone.silence:
                self._place(tone, heard, detections)
            if held := self._held.get(tone):
                alone = tone.is_alone(heard)
                if alone and not (held.sure or tone.silence):
                    self._catch_up(held.track, detections)
                if alone:
                    detections = self._without_ghosts(held.track, detections)
                if not tone.silence:
                    detections = self._hold(tone, held, detections, heard, alone)
                elif tone.has_stopped(heard):
                    # Nothing sounds, but the locator is slow to forget what went on for so long.
                    detections = self._tracker.apart_from(held.track, detections)
                elif not alone and self._near(held.track, detections):
                    held.track.located = True  # by more than the tone
        return detections

    def _catch_up(self, track: Track, detections: list[Detection]) -> None:
        """The locator loses a moving tone for a while, and finds it again farther on."""
        if detections and detections[0].probability > GUESS and not self._near(track, detections):
            azimuth = detections[0].azimuth
            nearest = min(self._tracker.tracks, key=lambda one: one.gap(azimuth))
            if nearest is track and track.gap(azimuth) < 2 * SAME_TONE:
                track.aim(azimuth)

    def _without_ghosts(self, own: Track, detections: list[Detection]) -> list[Detection]:
        """While a tone is all that sounds, a new source is one of its standing waves."""
        self._tracker.drop_candidates(under=CERTAIN, but=own)
        tracks, gate = self._tracker.tracks, self._tracker.tuning.gate
        return [
            found
            for found in detections
            if found.probability >= CERTAIN or any(one.gap(found.azimuth) < gate for one in tracks)
        ]

    def _place(self, tone: Tone, heard: BlockSpectra, detections: list[Detection]) -> None:
        """Gives a tone its track and its bearing, as soon as it is sure to be a sound by itself."""
        if SETTLING < tone.lasted < (LONGEST_NOTE if tone.doubted else LONG_TONE) or tone.is_fading:
            return
        tracks, held = self._tracker.tracks, self._held.get(tone)
        young = [track for track in tracks if tone.age - 2 <= track.age <= tone.age + 1]
        first = not any(track.sounding for track in tracks if track.age > tone.age + 1)
        if tone.lasted < LONG_TONE and not ((held or first or young) and tone.is_alone(heard)):
            return
        onset, tone.onset = tone.onset, ()
        azimuth, elevation = self._first_arrival(tone, onset, heard, young)
        if azimuth is None:
            # Amid other sound it may be a note of that, which must not vouch for one of its echoes.
            proven = young if first else [one for one in young if one in self._tracker.sources]
            track = max(proven, key=lambda track: track.evidence, default=None)
            if not tracks and detections:
                track = self._tracker.start(detections[0], tone.age)
            if track and not held:
                self._held[tone] = _HeldTone(track, track.azimuth, sure=False)
            return
        track = min(tracks, key=lambda track: track.gap(azimuth), default=None)
        if not track or track.gap(azimuth) >= SAME_TONE:
            misled = [held.track] if held and not held.sure else young if first else []
            track = max(misled, key=lambda track: track.evidence, default=None)
        if not track:
            hinted = any(abs(wrap(found.azimuth - azimuth)) < SAME_TONE for found in detections)
            if not (first or hinted or tone.lasted >= LONGEST_NOTE):
                tone.onset, tone.doubted = onset, True  # a note may seem to come from anywhere
                return
            distance = detections[0].distance if detections else NO_DISTANCE
            found = Detection(HELD, azimuth, ONSET_ERROR, elevation, distance)
            track = self._tracker.start(found, tone.lasted)
            track.ranged = bool(detections)
        elif track.gap(azimuth) >= SAME_TONE or (track in young and first):
            track.aim(azimuth if track.gap(azimuth) > AGREEMENT else track.azimuth)
        # A track that other sounds have placed knows better than one onset does.
        sure = track.gap(azimuth) <= AGREEMENT
        if sure:
            track.located, track.surest = True, 1.0
        self._held[tone] = _HeldTone(track, azimuth if sure else track.azimuth, sure)

    def _first_arrival(
        self, tone: Tone, onset: Sequence[BlockSpectra], heard: BlockSpectra, young: list[Track]
    ) -> tuple[float | None, float]:
        """The azimuth of the tone's onset, if that leaves no doubt, and its elevation."""
        if not self._directional:
            return 0.0, 0.0
        frames = np.concatenate([block.spectra for block in onset], axis=1)
        votes = self._locator.votes(frames, tone.hertz(heard))
        azimuth = self._locator.azimuth(votes, ())
        if azimuth is None:
            azimuth = self._locator.azimuth(votes, [one.azimuth + tone.turned for one in young])
        now = None if azimuth is None else wrap(azimuth - tone.turned)
        return now, self._locator.elevation(votes)

    def _hold(
        self,
        tone: Tone,
        held: _HeldTone,
        detections: list[Detection],
        heard: BlockSpectra,
        alone: bool,
    ) -> list[Detection]:
        track, found = held.track, self._near(held.track, detections)
        if not held.sure and (track.surest > GUESS or (alone and tone.lasted == SETTLING)):
            track.located = track.surest > GUESS
        misled = found is not None and held.overrules(found)
        if found and not misled and (found.probability > GUESS or track.surest <= GUESS):
            held.azimuth = track.azimuth
            if tone.lasted >= SETTLING and found.probability > GUESS:
                held.sure = False  # the echoes have not misled the locator, and it may be moving
        only_sound = alone or (tone.lasted >= LONG_TONE and track.age <= tone.age + 1)
        its_own = alone or held.sure or tone.lasted >= LONG_TONE  # and not another source's note
        if (misled and only_sound) if found else its_own and not tone.is_fading:
            detections = [track.held_at(held.azimuth), *self._tracker.apart_from(track, detections)]
        if (tone.lasted >= LONG_TONE or not found) and not tone.is_fading:
            alone = alone and len(self._tracker.sounding()) <= 1
            self.parts.append(SteadyPart(track.azimuth, tone.earlier_floor, tone.lines, alone))
        return detections

    def _with_noises(self, detections: list[Detection], heard: BlockSpectra) -> list[Detection]:
        sources, calm = self._tracker.sources, heard.rise < CALM_RISE
        if len(self._noises) != len(sources) or (sources and sources[-1] not in self._noises):
            self._noises = {t: self._noises.get(t) or _Noise(heard.floor) for t in sources}
        for track, noise in self._noises.items():
            noise.note(track, heard.total)
            if not (calm or noise.is_steady):
                continue
            # While another source sounds, it may be that one which has raised the floor.
            settling = calm and not noise.is_steady and noise.detected >= STEADY_BLOCKS
            if settling and not any(other.sounding for other in sources if other is not track):
                noise.settle(heard.floor)
            found, goes_on = self._near(track, detections), noise.goes_on(heard.power)
            if not (found or goes_on):
                continue
            if found:
                noise.azimuth = track.azimuth
            noise.lasted += 1
            if noise.lasted > BACKGROUND_BLOCKS and _is_background(heard):
                self._hums = [*self._hums[-2:], noise.azimuth]
                self._noises[track] = _Noise(heard.floor)
            elif goes_on:
                if not found:
                    detections = [*detections, track.held_at(noise.azimuth)]
                if calm and len(sources) == 1 and not self.parts:
                    self.parts.append(SteadyPart(track.azimuth, noise.earlier_floor, None, True))
        return detections

    def _is_hum(self, found: Detection) -> bool:
        return any(abs(wrap(found.azimuth - hum)) < self._tracker.tuning.gate for hum in self._hums)
