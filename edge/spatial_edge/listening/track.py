"""Joins each block's detections into tracks: one for each source, from its onset to its end."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations

from spatial_edge.arrays.geometry import wrap
from spatial_edge.listening.locate import Detection

MAX_SOURCES = 4
HELD = 0.8  # the probability of a detection that stands in for the locator's


@dataclass(frozen=True)
class Tuning:
    """Chosen on simulated scenes of held-out clips. Times are in blocks, angles in degrees."""

    birth: float = 0.45  # the probability that starts a track
    proof: float = 0.7  # the sum of probabilities over `birth` that makes it a source
    rival: float = 0.85  # the probability that a track should reach while another source sounds
    settled: int = 100  # the age from which the locator has got used to a source's echoes
    settled_rival: float = 0.75  # in place of `rival`, beside such a source
    weak_proof: float = 8.0  # in place of `proof`, if it does not
    sustain: float = 0.5  # the probability that keeps a source sounding
    resume: float = 0.55  # the probability that ends a pause
    pause: int = 3  # blocks of silence that make one
    patience: int = 24  # blocks of silence that end a source
    gate: float = 24.0  # how near a detection must be to join a track
    merge: float = 12.0  # how near two tracks must be to be one source
    wander: float = 0.1  # per block, of the azimuth
    swerve: float = 0.1  # per block, of the turning rate
    drag: float = 0.995  # per block, of the turning rate
    overlap: float = 6.0  # detections are not independent: their variance is multiplied by this
    memory: float = 0.9  # per detection, of elevation and distance


class Track:
    """A Kalman filter on azimuth and its rate, with running means of elevation and distance."""

    def __init__(self, first: Detection, tuning: Tuning) -> None:
        self.azimuth, self.elevation, self.distance = first.azimuth, first.elevation, first.distance
        self.age = 0  # blocks since the first detection
        self.silence = 0  # blocks since the last
        self.evidence = first.probability - tuning.birth
        self.surest = first.probability  # of its detections
        self.weight = first.probability / first.error  # how much the last detection is trusted
        self.error = first.error  # expected, of one detection's azimuth
        self.located = True  # False while its azimuth is a guess, as for a tone from next door
        self.ranged = True  # False until the locator has given it a distance
        self._tuning = tuning
        self._rate = 0.0
        self._covariance = (tuning.overlap * first.error**2, 0.0, 0.1)  # azimuth, both, rate
        self._total_weight = self.weight

    @property
    def sounding(self) -> bool:
        return not self.silence

    @property
    def settled(self) -> bool:
        return self.age >= self._tuning.settled

    def gap(self, azimuth: float) -> float:
        return abs(wrap(azimuth - self.azimuth))

    def aim(self, azimuth: float) -> None:
        """Takes a bearing that is known better than the detections so far gave it."""
        self.azimuth, self._rate = azimuth, 0.0

    def held_at(self, azimuth: float) -> Detection:
        """Stands in for the locator, where the sound is known to go on."""
        return Detection(HELD, azimuth, self.error, self.elevation, self.distance)

    def predict(self) -> None:
        tuning, (position, both, rate) = self._tuning, self._covariance
        self.age += 1
        self.silence += 1
        self.azimuth = wrap(self.azimuth + self._rate)
        self._rate *= tuning.drag
        self._covariance = (
            position + 2 * both + rate + tuning.wander**2,
            (both + rate) * tuning.drag,
            rate * tuning.drag**2 + tuning.swerve**2,
        )

    def correct(self, found: Detection) -> None:
        tuning, (position, both, rate) = self._tuning, self._covariance
        variance = position + tuning.overlap * found.error**2
        surprise = wrap(found.azimuth - self.azimuth) / variance
        self.azimuth = wrap(self.azimuth + position * surprise)
        self._rate += both * surprise
        kept = 1 - position / variance
        self._covariance = (position * kept, both * kept, rate - both**2 / variance)
        self.silence = 0
        self.evidence += found.probability - tuning.birth
        self.surest = max(self.surest, found.probability)
        self.weight = found.probability / found.error
        self._total_weight = tuning.memory * self._total_weight + self.weight
        share = self.weight / self._total_weight
        self.error += share * (found.error - self.error)
        self.elevation += share * (found.elevation - self.elevation)
        self.distance *= math.pow(found.distance / self.distance, share)


class Tracker:
    def __init__(self, tuning: Tuning | None = None) -> None:
        self.tuning = tuning or Tuning()
        self.sources: list[Track] = []  # oldest first
        self._candidates: list[Track] = []

    @property
    def tracks(self) -> list[Track]:
        """The sources, and the candidates that have yet to prove themselves."""
        return self.sources + self._candidates

    def start(self, first: Detection, age: int) -> Track:
        """Adds a candidate for a sound that began `age` blocks ago."""
        self._candidates.append(track := Track(first, self.tuning))
        track.age = age
        return track

    def turn(self, degrees: float) -> None:
        """The array has turned counter-clockwise, and the sources have stayed."""
        for track in self.tracks:
            track.azimuth = wrap(track.azimuth - degrees)

    def apart_from(self, track: Track, detections: list[Detection]) -> list[Detection]:
        return [found for found in detections if track.gap(found.azimuth) >= self.tuning.gate]

    def drop_candidates(self, under: float, but: Track) -> None:
        """Those that have never been detected with this probability."""
        self._candidates = [one for one in self._candidates if one is but or one.surest >= under]

    @property
    def busy(self) -> bool:
        """Whether anything is sounding, or may be about to."""
        return bool(self._candidates) or any(track.sounding for track in self.sources)

    @property
    def undecided(self) -> bool:
        """Whether a candidate may become a source with the next block."""
        return bool(self._candidates)

    def sounding(self) -> list[tuple[float, float]]:
        """The azimuth and elevation of each source that sounds now."""
        return [(track.azimuth, track.elevation) for track in self.sources if track.sounding]

    def update(self, detections: list[Detection]) -> None:
        """Takes one block's detections, likeliest first, and brings `sources` up to date."""
        tuning, tracks = self.tuning, self.tracks
        if not tracks and not detections:
            return
        for track in tracks:
            track.predict()
        pairs = [
            (track.gap(found.azimuth), track, found) for track in tracks for found in detections
        ]
        free = list(detections)
        for gap, track, found in sorted(pairs, key=lambda pair: pair[0] / pair[2].probability):
            needed = tuning.sustain if track.silence <= tuning.pause else tuning.resume
            if gap < tuning.gate and track.silence and found in free and found.probability > needed:
                track.correct(found)
                free.remove(found)
        for found in free:
            apart = all(track.gap(found.azimuth) >= tuning.gate for track in tracks)
            if apart and found.probability > tuning.birth:
                tracks.append(self.start(found, 0))
        self._retire()
        if self._candidates:
            self._promote()

    def _retire(self) -> None:
        """Drops the long silent, and the one heard less lately of two that have met."""
        self._candidates = [track for track in self._candidates if track.silence <= 1]
        self.sources = [track for track in self.sources if track.silence <= self.tuning.patience]
        for older, newer in combinations(self.sources, 2):
            if older.gap(newer.azimuth) < self.tuning.merge:
                self.sources.remove(older if older.silence > newer.silence else newer)
                return  # any other pair has its turn in the next block

    def _is_proven(self, track: Track) -> bool:
        """Beside another source, a weak candidate is most often that one's echo from a wall."""
        tuning = self.tuning
        beside = [other for other in self.sources if other.silence <= 1]
        rival = tuning.settled_rival if all(other.settled for other in beside) else tuning.rival
        weak = bool(beside) and track.surest < rival
        return track.evidence >= (tuning.weak_proof if weak else tuning.proof)

    def _promote(self) -> None:
        for track in [track for track in self._candidates if not track.silence]:
            if not self._is_proven(track):
                continue
            if len(self.sources) == MAX_SOURCES:
                stalest = max(self.sources, key=lambda source: source.silence)
                if stalest.sounding:
                    return
                self.sources.remove(stalest)
            self._candidates.remove(track)
            self.sources.append(track)
