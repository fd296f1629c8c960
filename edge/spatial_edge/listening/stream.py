"""One source's audio as an unbroken stream, replayed from before its onset."""

from __future__ import annotations

from collections.abc import Callable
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


class Piece(NamedTuple):
    offset: int  # index in the stream of the first sample
    samples: np.ndarray
    direct: np.ndarray | None  # its spectra with less of the room's echo; None for a pause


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

    def _catch_up(self, replay: int, spectra_of: Callable[[LocatedBlock], Spectra]) -> list[Piece]:
        """The present block, after at most `replay` past ones."""
        recent, pieces = self._localizer.recent, []
        up_to_date = recent and self._next == recent[-1].offset
        for located in (recent[-1],) if up_to_date else list(recent)[-1 - replay :]:
            if self._next is not None and located.offset < self._next:
                continue
            if self._next is not None and located.offset > self._next:
                pause = self._synthesise.fade(located.offset - self._next)
                pieces.append(Piece(self._next - HOP, pause, None))
            mic = located.field.heard.spectra[0]
            spectra, direct = spectra_of(located) if self._localizer.directional else (mic, mic)
            pieces.append(Piece(located.offset - HOP, self._synthesise(spectra), direct))
            self._next = located.offset + BLOCK
        return pieces


class SourceStream(_Stream):
    def advance(self, track: Track, replay: int, thorough: bool) -> list[Piece]:
        """Unless `thorough`, a plain beam will do."""
        direction, self._extract.settled = (track.azimuth, track.elevation), track.settled

        def spectra_of(located: LocatedBlock) -> Spectra:
            if thorough:
                return self._extracted(located, direction)
            beam = self._beam(located, direction)
            return beam, beam

        return self._catch_up(replay, spectra_of)


class SteeredStream(_Stream):
    _extractor = WaitingExtractor

    def towards(self, azimuth: float, elevation: float | None) -> list[Piece]:
        """Without an elevation the bearing is rough, and locks on to a source near it."""
        direction = self._aim(azimuth, elevation)
        return self._catch_up(0, lambda located: self._extracted(located, direction))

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
