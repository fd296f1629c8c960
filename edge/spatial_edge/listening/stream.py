"""One source's audio as an unbroken stream, replayed from before its onset."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spatial_edge.arrays.geometry import angles, unit_vectors
from spatial_edge.frontend.stft import BLOCK, HOP, InverseStft
from spatial_edge.inference.network import Network
from spatial_edge.listening.extract import (
    SAME_SOURCE,
    USUAL_ELEVATION,
    Direction,
    Extractor,
    LocatedBlock,
    WaitingExtractor,
    direct_sound,
)
from spatial_edge.listening.localizer import Localizer
from spatial_edge.listening.track import Track

Spectra = tuple[np.ndarray, np.ndarray]  # with the room's echoes, and with less of them


class Pause(NamedTuple):
    offset: int  # index in the stream of the first sample
    samples: np.ndarray


class ExtractedBlock(NamedTuple):
    """One block of a source. Spectra are (FRAMES, bins)."""

    offset: int
    samples: np.ndarray
    whole: np.ndarray  # their spectra: the source as the first mic hears it
    direct: np.ndarray  # the same with less of the room's echo
    mic: np.ndarray  # all that the first mic heard
    direction: Direction


Piece = Pause | ExtractedBlock


class _Stream:
    _extractor = Extractor

    def __init__(self, localizer: Localizer, network: Network) -> None:
        self._localizer = localizer
        self._extract = self._extractor(localizer.steerings, len(localizer.array), network)
        self._synthesise = InverseStft()
        self._next: int | None = None  # the offset of the block that comes next

    def _beam(self, located: LocatedBlock, direction: Direction) -> np.ndarray:
        return self._localizer.steerings.towards(*direction).listen(located.field)[0]

    def _extracted(self, located: LocatedBlock, direction: Direction) -> Spectra:
        spectra = self._extract(located, direction)
        return spectra, direct_sound(located.field, spectra, self._beam(located, direction))

    def _beamed(self, located: LocatedBlock, direction: Direction) -> Spectra:
        beam = self._beam(located, direction)
        return beam, beam

    def _catch_up(self, replay: int, direction: Direction, thorough: bool) -> list[Piece]:
        """The present block, after at most `replay` past ones."""
        recent, pieces = self._localizer.recent, list[Piece]()
        spectra_of = self._extracted if thorough else self._beamed
        directional = self._localizer.directional
        up_to_date = recent and self._next == recent[-1].offset
        for located in (recent[-1],) if up_to_date else list(recent)[-1 - replay :]:
            if self._next is not None and located.offset < self._next:
                continue
            if self._next is not None and located.offset > self._next:
                pause = self._synthesise.fade(located.offset - self._next)
                pieces.append(Pause(self._next - HOP, pause))
            mic, first = located.field.heard.spectra[0], located.offset - HOP
            whole, direct = spectra_of(located, direction) if directional else (mic, mic)
            samples = self._synthesise(whole)
            pieces.append(ExtractedBlock(first, samples, whole, direct, mic, direction))
            self._next = located.offset + BLOCK
        return pieces


class SourceStream(_Stream):
    def advance(self, track: Track, replay: int, thorough: bool) -> list[Piece]:
        """Unless `thorough`, a plain beam will do."""
        self._extract.settled = track.settled
        return self._catch_up(replay, (track.azimuth, track.elevation), thorough)


class SteeredStream(_Stream):
    _extractor = WaitingExtractor

    def towards(self, azimuth: float, elevation: float | None) -> list[Piece]:
        """Without an elevation the bearing is rough, and locks on to a source near it."""
        return self._catch_up(0, self._aim(azimuth, elevation), thorough=True)

    def _aim(self, azimuth: float, elevation: float | None) -> Direction:
        array = self._localizer.array
        if array.shape == "line":
            return float(angles(array.fold(unit_vectors(azimuth, elevation or 0)))[0]), 0.0
        if elevation is not None:
            return array.in_front(azimuth, elevation)
        azimuth, elevation = array.in_front(azimuth, USUAL_ELEVATION)
        near = min(self._localizer.tracker.sources, key=lambda t: t.gap(azimuth), default=None)
        if near and near.gap(azimuth) < SAME_SOURCE:
            return near.azimuth, near.elevation
        return azimuth, elevation
