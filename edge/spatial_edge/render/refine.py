"""What only a listener pays for: a clearer voice beside a programme, and the direct sound.

Where a programme is the louder in a bin, the network can only mask the voice away with it. A long
beam hears through the programme, so it fills those bins in.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spatial_edge.arrays.geometry import wrap
from spatial_edge.frontend.constants import ONE, constant
from spatial_edge.frontend.field import TINY, spread_mics
from spatial_edge.frontend.stft import BLOCK, HOP
from spatial_edge.labels import SPEECH
from spatial_edge.listening.audio_buffer import AudioBuffer
from spatial_edge.listening.extract import SAME_SOURCE
from spatial_edge.listening.localizer import REPLAY_BLOCKS, Heard
from spatial_edge.listening.long_beam import AHEAD, FRAME, LongBeam, LongField
from spatial_edge.listening.stream import ExtractedBlock
from spatial_edge.render.resynthesis import Resynthesis
from spatial_edge.results import UNRECOGNISED, Step

MOST_MICS, MOST_SEATS = 4, 3
KEPT = FRAME + REPLAY_BLOCKS * BLOCK  # samples of each mic
FEWEST_FRAMES = 6  # that a beam is fitted on
MOST_GAIN = constant(4)  # over the network's output in each bin, which bounds what a beam can leak
SILENT = 0.01  # of the mic's power, under which the network has found nothing worth a beam
ASTRAY = 6.0  # degrees by which a source may move, or the array turn, before a beam is out of date
FIRST_REFIT, LAST_REFIT = 4 * BLOCK, 32 * BLOCK  # samples between fits, which double


class _Seat:
    """Events from one place share a beam, or each would teach it to cancel the next."""

    def __init__(self, field: LongField, azimuth: float) -> None:
        self.beam, self.audio = LongBeam(field), AudioBuffer()
        self.azimuth = azimuth  # at the last fit
        self.due, self.interval = 0, FIRST_REFIT

    def gap(self, block: ExtractedBlock) -> float:
        return abs(wrap(block.direction[0] - self.azimuth))


class _Room:
    """A stretch of a programme, heard without a gap through the same mics facing the same way."""

    def __init__(self, heard: Heard) -> None:
        self._heard, self._heading = heard, heard.heading or 0.0
        self._used = spread_mics(heard.array, MOST_MICS)
        self._field = LongField(heard.array.subset(self._used))
        self._samples = np.zeros((len(self._used), KEPT), np.float32)
        self._first, self._taught = heard.offset, 0  # where the field's last frame ended
        self._seats: list[_Seat] = []

    def goes_on_with(self, heard: Heard) -> bool:
        last, turned = self._heard, abs(wrap((heard.heading or 0.0) - self._heading))
        return heard.offset == last.offset + BLOCK and heard.array is last.array and turned < ASTRAY

    def hear(self, heard: Heard, blocks: list[ExtractedBlock]) -> None:
        """Takes each step's mics, and its blocks of the voices that are to be refined."""
        self._heard, end = heard, heard.offset + BLOCK - HOP
        self._samples[:, :-BLOCK] = self._samples[:, BLOCK:]
        self._samples[:, -BLOCK:] = heard.samples[self._used]
        for block in blocks:
            if (seat := self._seat(block)) and block.offset >= seat.audio.end:
                seat.audio.write(block.offset, block.samples)
        self._teach()  # a replayed onset reaches into the last frame
        if end - max(self._taught, self._first) >= FRAME:
            self._field.learn(self._samples[:, -FRAME - HOP : -HOP])
            self._taught = end
            self._teach()

    def beam(self, block: ExtractedBlock) -> np.ndarray | None:
        """The long beam's spectra for one of those blocks."""
        heard = self._heard
        end = KEPT - (heard.offset - HOP - block.offset)
        if self._field.frames < FEWEST_FRAMES or not (seat := self._seat(block)):
            return None
        if heard.offset >= seat.due or seat.gap(block) > ASTRAY:
            if heard.offset > seat.due + LAST_REFIT:  # after a silence, the bearing is rough again
                seat.interval = FIRST_REFIT
            seat.beam.fit(block.direction, heard.gains[self._used, 0, 0])
            seat.azimuth, seat.due = block.direction[0], heard.offset + seat.interval
            seat.interval = min(2 * seat.interval, LAST_REFIT)
        return seat.beam.listen(self._samples[:, end - FRAME + AHEAD : end])

    def _seat(self, block: ExtractedBlock) -> _Seat | None:
        """None unless it sounds beside programmes alone: a beam would let a newer source in."""
        azimuth, sources = block.direction[0], self._heard.sources
        rivals = [settled for other, settled in sources if abs(wrap(other - azimuth)) > SAME_SOURCE]
        if not (rivals and all(rivals)):
            return None
        if np.vdot(block.whole, block.whole).real <= SILENT * np.vdot(block.mic, block.mic).real:
            return None
        seat = min(self._seats, key=lambda seat: seat.gap(block), default=None)
        if not seat or seat.gap(block) > SAME_SOURCE:
            seat = _Seat(self._field, azimuth)
            latest = sorted(self._seats, key=lambda seat: -seat.audio.end)
            self._seats = [seat, *latest[: MOST_SEATS - 1]]
        return seat

    def _teach(self) -> None:
        start, end = self._taught - FRAME, self._taught
        for seat in self._seats:
            seat.audio.forget(start)
            if seat.audio and seat.audio.start < end and seat.beam.frames < self._field.frames:
                seat.beam.learn(seat.audio.read(start, end))


class Refiner:
    """A filter from `Step` to `Step`, which adds no delay.

    With `direct`, each source's direct sound takes the place of the source with its echoes.
    """

    def __init__(self, direct: bool = False) -> None:
        self._direct, self._resynthesis = direct, Resynthesis(self._change)
        self._room: _Room | None = None
        self._voices: set[str] = set()

    def __call__(self, step: Step, only: str | None = None) -> Step:
        """With `only`, no other id is given a long beam."""
        heard, self._voices = step.heard, set()
        if not (heard and len(heard.array) > 1 and any(settled for _, settled in heard.sources)):
            self._room = None
        else:
            if not (self._room and self._room.goes_on_with(heard)):
                self._room = _Room(heard)
            others = {one.id for one in step.sources if one.label not in (SPEECH, UNRECOGNISED)}
            voices = [one for one in step.audio if one.id not in others and only in (None, one.id)]
            self._room.hear(heard, [block for one in voices for block in one.blocks])
            self._voices = {one.id for one in voices}
        return replace(step, audio=self._resynthesis(step.audio))

    def _change(self, id: str, block: ExtractedBlock) -> np.ndarray | None:
        beam = self._room.beam(block) if self._room and id in self._voices else None
        if beam is None:
            return block.direct - block.whole if self._direct else None
        own, wanted = np.abs(block.whole), block.direct if self._direct else block.whole
        beam *= np.minimum(MOST_GAIN * own / (np.abs(beam) + TINY), ONE)
        masked = ONE - np.minimum(own / (np.abs(block.mic) + TINY), ONE)
        return wanted - block.whole + masked * (beam - wanted)
