"""Decides who has the floor, so that live audio follows the person and not the television.

Nothing in a voice says which of the two it is, but their manners differ: a programme sounds from
one place for a long time, and carries on when someone talks over it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spatial_edge.arrays.geometry import wrap
from spatial_edge.frontend.stft import BLOCK_SECONDS
from spatial_edge.labels import MUSIC, SPEECH

SAME_PLACE = 15.0  # degrees
DRIFT = 0.01  # per block, of a place towards its source
TAKEOVER = 4.0  # between equals, one must be this much stronger (6 dB) to displace the other
DUCKED = 0.25  # the gain of a settled talker while a new sound waits for its name
FAINT = 0.01  # a nameless sound this far under a talker's power does not even do that

# All in seconds. A place's airtime rises while it talks or plays music, and falls in its silence.
HEAD_START = 3.0  # of airtime, from which a place yields to a newcomer
LONG, MOST_AIRTIME = 10.0, 20.0
HEEDLESS = 0.6  # for which a programme carries on through someone's speech
GIVING_WAY = 1.0  # for which a person keeps quiet while someone else speaks
BARRED = 30.0  # for each time that a place was heedless: it may be a person all the same
MUSICAL = 3.0  # of music, after which it is not


class Voice(NamedTuple):
    """One source in the block being played."""

    id: str
    label: str | None  # None until it has been named
    azimuth: float
    sounding: bool
    peak: float  # of its power, round this block
    audible: bool  # whether it is near that peak already, or still

    def displaces(self, holder: Voice) -> bool:
        """A holder in a pause has only its echo left, so an equal need not be louder than that."""
        needed = TAKEOVER if holder.sounding or not self.sounding else 1 / TAKEOVER
        return self.audible and self.peak > needed * holder.peak


@dataclass(eq=False)
class _Place:
    azimuth: float
    airtime: float = 0.0
    music: float = 0.0
    talked_over: float = 0.0
    gave_way: float = 0.0
    offences: int = 0
    barred: float = 0.0  # how much longer it counts as a programme
    person: bool = False  # it has talked over a programme, and stays the newcomer while that is on

    @property
    def seniority(self) -> float:
        return 0.0 if self.person and self.music < MUSICAL else self.airtime

    def pass_time(self, own: Sequence[Voice], others_talk: bool) -> None:
        labels = {voice.label for voice in own}
        if not own:
            self.airtime -= BLOCK_SECONDS
        elif labels & {SPEECH, MUSIC, None}:
            self.airtime = min(self.airtime + BLOCK_SECONDS, MOST_AIRTIME)
        self.music += BLOCK_SECONDS * (MUSIC in labels)
        self.gave_way = 0.0 if own else self.gave_way + BLOCK_SECONDS * others_talk
        if self.music < MUSICAL:
            self.barred -= BLOCK_SECONDS
            if self.gave_way >= GIVING_WAY:
                self.airtime = 0.0


class Floor:
    def __init__(self) -> None:
        self._places: list[_Place] = []
        self._talker: str | None = None

    def gains(self, voices: Sequence[Voice]) -> dict[str, float]:
        """Takes every source of each block in turn, and says who is heard, and how loudly."""
        places = {voice: self._place_at(voice.azimuth) for voice in voices}
        self._pass_time({voice: place for voice, place in places.items() if voice.sounding})
        allowed = [voice for voice in voices if places[voice].barred <= 0]
        talkers = [voice for voice in allowed if voice.label == SPEECH]
        active = [voice for voice in talkers if voice.sounding or voice.audible]
        newest = min((places[voice].seniority for voice in active), default=MOST_AIRTIME)
        equals = [voice for voice in talkers if places[voice].seniority < newest + HEAD_START]
        talker = self._loudest(equals)

        # A name takes longer than the pre-roll, so a new sound has the benefit of the doubt.
        nameless = [voice for voice in allowed if voice.label is None]
        gains = dict.fromkeys((voice.id for voice in nameless), 1.0)
        if talker is None:
            return gains
        if talker.sounding and places[talker].seniority < HEAD_START:
            return {talker.id: 1.0}
        rivalled = any(voice.audible and voice.peak > FAINT * talker.peak for voice in nameless)
        return gains | {talker.id: DUCKED if rivalled and talker.sounding else 1.0}

    def _place_at(self, azimuth: float) -> _Place:
        near = min(self._places, key=lambda place: abs(wrap(azimuth - place.azimuth)), default=None)
        if near is None or abs(wrap(azimuth - near.azimuth)) > SAME_PLACE:
            self._places.append(near := _Place(azimuth))
        near.azimuth += DRIFT * wrap(azimuth - near.azimuth)
        return near

    def _pass_time(self, sounding: dict[Voice, _Place]) -> None:
        talking = {v: p for v, p in sounding.items() if v.label in (SPEECH, None) and p.barred <= 0}
        for place in self._places:
            own = [voice for voice, at in sounding.items() if at is place]
            place.pass_time(own, others_talk=bool(talking))
            newer = [v for v, at in talking.items() if at.seniority + HEAD_START < place.seniority]
            if not (newer and place.seniority >= LONG):
                place.talked_over = 0.0
            elif own:
                place.talked_over += BLOCK_SECONDS
            people = [talking[voice] for voice in newer if voice.label == SPEECH]
            if place.talked_over >= HEEDLESS and people:
                place.offences += not all(person.person for person in people)
                place.barred = BARRED * max(place.offences, 1)
                for person in people:
                    person.person = True
        self._places = [place for place in self._places if place.airtime > 0]
        if all(place.barred <= 0 for place in self._places):
            for place in self._places:
                place.person = False

    def _loudest(self, talkers: Sequence[Voice]) -> Voice | None:
        holder = next((voice for voice in talkers if voice.id == self._talker), None)
        rivals = [voice for voice in talkers if not holder or voice.displaces(holder)]
        talker = max(rivals, key=lambda voice: voice.peak, default=holder)
        self._talker = talker.id if talker else None
        return talker
