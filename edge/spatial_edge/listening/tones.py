"""Follows tones by their pitch. The locator hears onsets: it loses a tone that goes on, and takes
the standing waves of its partials for several sources."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from spatial_edge.frontend.field import BlockSpectra, band_rise
from spatial_edge.frontend.noise import BACKGROUND_BLOCKS
from spatial_edge.frontend.stft import FREQUENCIES, USED_BINS

BINS = np.arange(USED_BINS)
PITCHES = slice(9, 200)  # bins: 280 Hz to 6.2 kHz. Lower than that are voices and rumble
SKIRT = 4  # bins from a line's peak to where its window's leakage has fallen by 25 dB
ONSET_RISE = 16.0  # times the power two blocks before, and times the noise floor
NARROW = 8.0  # times the power at its skirts, that makes a peak a line
FALLEN = 1 / 16  # of a tone's recent power, under which it has stopped
AUDIBLE = 12.0  # times the floor before its onset
FLAT, FLAT_BLOCKS = 0.7, 2  # the ratio within which a level stays for so long, if it does not fade
LEVEL_STEP = 0.07  # per block, of that recent power
DRIFT = 0.03  # the share by which a sounder's pitch may wander
LEAKAGE = 0.02  # the share of a tone's power that may lie between its lines
QUIET_RISE = 4.0  # times the floor, under which a band holds nothing new
MOST_TONES = 3
# In blocks: the time in which echoes build up, a beeper's longest pause, and the longest that other
# sounds may bury a tone.
SETTLING, PAUSE, BURIED = 4, 32, 64
LONG_TONE = 20  # blocks, after which a tone among other sounds is more than a vowel
LONGEST_NOTE = 64  # blocks, after which it is more than a note of their music


def _peaks(power: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The bins of the narrow peaks that were not there before."""
    skirts = np.maximum(power[: -2 * SKIRT], power[2 * SKIRT :])
    inner = slice(SKIRT, -SKIRT)
    narrow = power[inner] > NARROW * np.maximum(skirts, before[inner])
    peaks = SKIRT + np.flatnonzero(narrow)
    return peaks[peaks >= PITCHES.start - 1]


@lru_cache(MOST_TONES * 3)
def _lines(peaks: tuple[int, ...], stretch: float) -> np.ndarray:
    """(bins,) True around each peak, after the pitch has changed by the factor `stretch`."""
    centres = stretch * np.array(peaks)[:, None]
    return (np.abs(BINS - centres) < 2.5 + centres * DRIFT / 3).any(axis=0)


class Tone:
    """One pitch with its partials, through the pauses of a beeper too."""

    def __init__(self, peak: int, blocks: Sequence[BlockSpectra]) -> None:
        """`blocks` are the one before its onset, the one that holds it, and the present one."""
        self.earlier_floor = blocks[0].floor
        self.peak = self._first_peak = peak
        self.age = 0  # blocks since it was found
        self._buried = self._flat = 0  # blocks in which it was no line, and kept its level
        self._before = np.maximum(blocks[0].power, blocks[0].floor)
        self._settling = [blocks[-1].power]
        self._peaks: tuple[int, ...] = ()
        self.begin(blocks)

    def begin(self, blocks: Sequence[BlockSpectra]) -> None:
        """Takes an onset."""
        self.onset: tuple[BlockSpectra, ...] = tuple(blocks)  # until its bearing has been taken
        self.doubted = False  # whether nothing but that onset has spoken for its bearing
        self.turned = 0.0  # degrees, by the array since then
        self.lasted = self.silence = 0  # blocks that it has sounded for, and been silent for
        self._level = sum(blocks[-1].power[self.peak - 1 : self.peak + 2].tolist())
        self._last_level = self._level

    @property
    def is_over(self) -> bool:
        fleeting = self._buried and self.age < SETTLING  # as a vowel's overtones are
        stale = self._buried > BURIED or self.age > BACKGROUND_BLOCKS
        return bool(fleeting or stale or self.silence > PAUSE)

    @property
    def is_fading(self) -> bool:
        """As a bell does, whose end the locator judges better."""
        return self.lasted > 2 * SETTLING and self._last_level < FLAT * self._level

    @property
    def lines(self) -> np.ndarray:
        """(bins,) True where its partials lie."""
        if self._settling:
            peaks = {*self._peaks, self.peak}
            while self._settling:
                peaks.update(_peaks(self._settling.pop(), self._before).tolist())
            self._peaks = tuple(sorted(peaks))
        return _lines(self._peaks, self.peak / self._first_peak if self.age > SETTLING else 1)

    def hertz(self, heard: BlockSpectra) -> float:
        """The frequency of its strongest partial. Amid other sound, only its peak is its own."""
        strongest = (heard.power * self.lines).argmax() if self.is_alone(heard) else self.peak
        return FREQUENCIES.item(strongest)

    def has_pitch(self, peak: int) -> bool:
        return abs(peak - self._first_peak) <= 1 + DRIFT * self._first_peak

    def has_partial(self, peak: int) -> bool:
        return self.has_pitch(peak) or peak in self._peaks

    def follow(self, heard: BlockSpectra) -> None:
        self.age += 1
        near = heard.power[self.peak - SKIRT - 1 : self.peak + SKIRT + 2].tolist()
        middle = near[SKIRT : SKIRT + 3]
        top, level = max(middle), sum(middle)
        shift = middle.index(top) - 1
        narrow = top > NARROW * min(near[0] + near[1], near[-2] + near[-1]) / 2
        narrow = narrow and self.has_pitch(self.peak + shift)
        audible = top > AUDIBLE * self.earlier_floor.item(self.peak)
        flat = narrow and FLAT < level / self._last_level < 1 / FLAT
        self._flat, self._last_level = (self._flat + 1) * flat, level
        self._buried = 0 if narrow else self._buried + 1
        if self.silence:
            # An echo goes on fading. What levels off is the tone, in a standing wave's trough.
            sounds = self._flat >= FLAT_BLOCKS or (narrow and level > self._level)
        else:
            sounds = level > FALLEN * self._level and (narrow or self.lasted > 2 * SETTLING)
        if not (audible and sounds):
            self.silence += 1
            self.onset = self.onset if self.lasted < SETTLING else ()
            return
        if narrow:
            self.peak += shift
            self._level += (1 if self.silence or self.lasted == SETTLING else LEVEL_STEP) * (
                level - self._level
            )
        self.lasted, self.silence = self.lasted + 1, 0
        if self.age <= SETTLING:
            self._settling.append(heard.power)

    def has_stopped(self, heard: BlockSpectra) -> bool:
        """Whether it was long, and has left the room quiet."""
        return self.silence > SETTLING and self.lasted > LONG_TONE and heard.rise < QUIET_RISE

    def is_alone(self, heard: BlockSpectra) -> bool:
        """Whether all that stands over the floor is this tone, or its echo."""
        if heard.rise < QUIET_RISE:
            return True
        lines, excess = self.lines, np.maximum(heard.power - QUIET_RISE * heard.floor, 0)
        if excess.dot(lines) > (1 - LEAKAGE) * np.add.reduce(excess):
            return True
        return band_rise(heard.over_floor * ~lines) < QUIET_RISE


class Tones:
    def __init__(self) -> None:
        self.present: list[Tone] = []  # oldest first
        self._blocks: deque[BlockSpectra] = deque(maxlen=3)

    def hear(self, heard: BlockSpectra) -> None:
        """Takes every block."""
        self._blocks.append(heard)
        if self.present:
            for tone in self.present:
                tone.follow(heard)
            self.present = [tone for tone in self.present if not tone.is_over]
        if heard.rise > QUIET_RISE and len(self._blocks) == 3 and (peak := self._new_line()):
            self._begin(peak)

    def _new_line(self) -> int | None:
        """The peak of a tone that began in the block before this one."""
        before, onset, heard = self._blocks
        power = heard.power[PITCHES]
        # By both its rise and its power: an overtone rises most, and a programme is loudest.
        peak = PITCHES.start + int((power / before.power[PITCHES] * power).argmax())
        near = heard.power[peak - SKIRT - 1 : peak + SKIRT + 2].tolist()
        if (top := max(near[SKIRT : SKIRT + 3])) < NARROW * max(near[1], near[-2]):
            return None
        peak += near.index(top) - SKIRT - 1
        least = ONSET_RISE * max(before.power.item(peak), before.floor.item(peak))
        return peak if top > least and onset.power.item(peak) > top / 100 else None

    def _begin(self, peak: int) -> None:
        for tone in self.present:
            if tone.has_partial(peak):
                if tone.silence:
                    tone.peak = peak if tone.has_pitch(peak) else tone.peak
                    tone.begin(self._blocks)
                return
            if tone.age < SETTLING and not tone.silence:  # one of its partials
                return
        if len(self.present) == MOST_TONES:
            self.present.remove(max(self.present, key=lambda tone: (tone.silence, -tone.lasted)))
        self.present.append(Tone(peak, self._blocks))
