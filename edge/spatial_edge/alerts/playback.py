"""Tells what the device itself plays from the sounds of the room, by the playback channel.

Most of the playback is cancelled, and a source is playback if it is no louder than what is left.
Until the canceller has settled, a source is also playback if a linear filter can make most of its
audio out of that channel. That test takes half a second.
"""

import math

import numpy as np

from spatial_edge.alerts.residue import Residue, band_powers, unexplained_share
from spatial_edge.arrays.geometry import wrap
from spatial_edge.frontend.stft import BLOCK, RATE
from spatial_edge.listening.audio_buffer import AudioBuffer
from spatial_edge.listening.canceller import PARTITIONS, Canceller
from spatial_edge.results import Event

WINDOW = RATE  # samples of a source that one verdict rests on
LATEST = RATE * 3 // 10  # the loudspeaker may sound this long after the playback channel...
EARLIEST = RATE // 10  # ...or this long before it
SILENT = 10 ** (-60 / 20)  # a playback channel whose peaks stay under this is idle
INTERVAL = RATE // 2  # samples before the first comparison, and between two
MATCH = 0.28  # the explained share from which a source is playback; chance gives about 0.1
FAMILIAR_MATCH = 0.18  # the same, where the loudspeaker has been found before
SAME_PLACE = 15  # degrees
MISSES = 3  # comparisons in a row that must fail before a matched source counts as the room's
RINGING = (PARTITIONS + 1) * BLOCK  # samples after the playback until its echo has gone
LATELY = 4 * BLOCK  # samples of a source that are compared with the residue
ROOMS_SHARE = 0.5  # of a sound that the residue must leave unexplained
CLEAR_SHARE = 0.7  # the same, for a source that has long been playback...
DOUBTFUL_BLOCKS = 4  # ...unless it passes the lesser share in this many blocks on end
UNSETTLED_SHARE = 0.35  # what a source needs before the canceller has first settled
TRACE = 0.1  # a share at the first mic, under which there is nothing of the room to extract
FRAME = 1024  # long enough to hold a room's early reflections
TAPER = np.hanning(FRAME).astype(np.float32)


def _spectra(samples: np.ndarray) -> np.ndarray:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, FRAME // 2), FRAME)
    return np.fft.rfft(frames[:: FRAME // 4] * TAPER)


def explained_share(heard: np.ndarray, played: np.ndarray) -> float:
    """How much of `heard`, from 0 to 1, is a filtered copy of a stretch of `played`."""
    size = 1 << len(played).bit_length()
    cross = np.fft.rfft(played, size) * np.fft.rfft(heard, size).conj()
    # Partly whitened, so that the peak is sharp but empty bands do not vote.
    match = np.fft.irfft(cross / (np.abs(cross) ** 0.8 + 1e-12))[: len(played) - len(heard) + 1]
    shift = int(np.argmax(np.abs(match)))

    source, reference = _spectra(heard), _spectra(played[shift : shift + len(heard)])
    source_power, reference_power = (np.sum(np.abs(x) ** 2, axis=0) for x in (source, reference))
    scale = source_power * (reference_power + 1e-4 * reference_power.mean()) + 1e-20
    coherence = np.abs(np.sum(source * reference.conj(), axis=0)) ** 2 / scale
    weights = np.sqrt(source_power)
    return float(coherence @ weights / (weights.sum() + 1e-12))


class Playback:
    """The last seconds of the playback channel, on the stream's clock."""

    def __init__(self) -> None:
        self._buffer = AudioBuffer()
        self._heard = 0
        self.speaker: float | None = None  # its azimuth, at the last sure match
        self._kept_until = self._rings_until = 0
        self._began = -math.inf  # the sample at which the channel last stopped being idle
        self._canceller: Canceller | None = None
        self._residue = Residue()
        self.has_settled = False  # at any time so far

    @property
    def settled(self) -> bool:
        return self._canceller is not None and self._canceller.settled

    def hear(self, samples: np.ndarray) -> None:
        first, self._heard = self._heard, self._heard + len(samples)
        if not np.count_nonzero(samples):  # quicker than finding the peak
            return
        samples = np.nan_to_num(samples, posinf=0, neginf=0).clip(-1, 1).astype(np.float32)
        if np.abs(samples).max() > SILENT:
            self._kept_until = self._heard + RINGING
        if first < self._kept_until:
            self._buffer.write(first, samples)

    def cancelled(self, offset: int, block: np.ndarray) -> np.ndarray:
        """The (mics, BLOCK) samples from `offset` on, without the playback."""
        if not self._buffer:
            return block
        played = self._buffer.read(offset, offset + BLOCK)
        if np.abs(played).max() > SILENT:
            if offset >= self._rings_until:
                self._began = offset
            self._rings_until = offset + BLOCK + RINGING
        if offset >= self._rings_until:
            return block
        if self._canceller is None or self._canceller.mics != len(block):
            self._canceller = Canceller(len(block))
        left = self._canceller(block, played)
        self.has_settled |= self._canceller.settled
        self._residue.hear(offset, block[0] - left[0], left[0], self._canceller.settled)
        return left

    def fills(self, start: float, end: float) -> bool:
        """Whether the first mic heard little but the residue between two times."""
        return self._residue.unexplained(round(start * RATE), round(end * RATE)) < ROOMS_SHARE / 2

    def is_alone(self, now: int) -> bool:
        """Whether it has lately heard nothing but the residue."""
        return now < self._rings_until and self._residue.unexplained(now - LATELY, now) < TRACE

    def began_unsettled(self, onset: int) -> bool:
        """Whether a sound began with a playback whose path the canceller has yet to learn."""
        return not self.settled and -BLOCK <= onset - self._began <= LATEST + BLOCK

    def beyond_residue(self, audio: AudioBuffer) -> float:
        """How much of the end of a source's audio, from 0 to 1, the canceller cannot have left."""
        if not (blocks := self._residue.between(audio.end - LATELY, audio.end)):
            return 1.0
        if self.is_alone(audio.end):  # extraction has only amplified it
            return 0.0
        heard = band_powers(np.array([audio.read(at, at + BLOCK) for at, *_ in blocks]))
        return unexplained_share(heard, np.array([block[1] for block in blocks]))

    def advance(self, now: int) -> None:
        """Follows the stream's clock, which also jumps over gaps in the input."""
        self._heard = max(self._heard, now)
        self._buffer.forget(now - 3 * WINDOW)

    def played(self, start: int, end: int) -> np.ndarray | None:
        """What could be heard from the loudspeaker between two samples, or None if nothing."""
        if not self._buffer:
            return None
        samples = self._buffer.read(start - LATEST, end + EARLIEST)
        return samples if np.abs(samples).max() > SILENT else None

    def is_at_speaker(self, azimuth: float | None) -> bool:
        if azimuth is None or self.speaker is None:
            return False
        return abs(wrap(azimuth - self.speaker)) < SAME_PLACE

    def matches(self, heard: np.ndarray, played: np.ndarray, azimuth: float | None) -> bool:
        share = explained_share(heard, played)
        if share >= MATCH:
            self.speaker = azimuth
            return True
        return share >= FAMILIAR_MATCH and self.is_at_speaker(azimuth)


class EchoTest:
    """The running verdict on one source, whose sound began at the sample `onset`."""

    def __init__(self, playback: Playback, onset: int) -> None:
        self._playback = playback
        self._onset = onset
        self._due = onset + INTERVAL  # the sample at which the next comparison is made
        self._matched = playback.began_unsettled(onset)
        self._misses = self._doubtful = 0

    def is_playback(self, event: Event, audio: AudioBuffer, now: int, sounding: bool) -> bool:
        """True also while the device is playing and it is too early to tell."""
        playback = self._playback
        suspect = event.azimuth is None or playback.is_at_speaker(event.azimuth)
        # Until the canceller first settles, its residue would hide the room's sounds too.
        if (playback.has_settled or suspect or self._matched) and self._is_residue(audio, now):
            if now > self._onset + WINDOW and playback.speaker is None:
                playback.speaker = event.azimuth  # later ones may be its reflections
            return self._match(now)
        # The loudspeaker exceeds its usual residue now and then, so only its own place must wait.
        if playback.settled and sounding and not suspect:
            return False
        if self._matched and (not sounding or now < self._due):
            return True
        start = max(audio.start, audio.end - WINDOW)
        if audio and (played := playback.played(start, audio.end)) is not None:
            if now < self._due and event.phase != "end":
                return True
            share = playback.beyond_residue(audio)
            if not playback.has_settled and share < UNSETTLED_SHARE:
                return True  # no verdict yet: a distorted reflection matches poorly
            if playback.matches(audio.read(start, audio.end), played, event.azimuth):
                return self._match(now)
            self._matched = self._matched or (suspect and playback.settled and share < CLEAR_SHARE)
        self._due = now + INTERVAL
        self._misses += 1
        return self._matched and self._misses < MISSES

    def _is_residue(self, audio: AudioBuffer, now: int) -> bool:
        share = self._playback.beyond_residue(audio)
        self._doubtful = self._doubtful + 1 if share >= ROOMS_SHARE else 0
        known = self._matched and now > self._onset + WINDOW
        passing = known and share < CLEAR_SHARE and self._doubtful < DOUBTFUL_BLOCKS
        return share < ROOMS_SHARE or passing

    def _match(self, now: int) -> bool:
        self._due, self._matched, self._misses = now + INTERVAL, True, 0
        return True
