"""One source's audio as an unbroken stream, replayed from before its onset."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spatial_edge.frontend.stft import BLOCK, HOP, InverseStft
from spatial_edge.inference.network import Network
from spatial_edge.listening.extract import Direction, Extractor
from spatial_edge.listening.hearing import Hearing


class Piece(NamedTuple):
    offset: int  # index in the stream of the first sample
    samples: np.ndarray
    spectra: np.ndarray | None  # None for the silence of a pause


class SourceStream:
    def __init__(self, hearing: Hearing, network: Network) -> None:
        self._hearing = hearing
        self._extract = Extractor(hearing.steerings, len(hearing.array), network)
        self._synthesise = InverseStft()
        self._next: int | None = None  # the offset of the block that comes next

    def advance(self, direction: Direction, replay: int, thorough: bool = True) -> list[Piece]:
        """Catches up, by at most `replay` past blocks. Unless `thorough`, a plain beam will do."""
        hearing, pieces = self._hearing, []
        moments = hearing.moments
        up_to_date = moments and self._next == moments[-1].offset
        for moment in (moments[-1],) if up_to_date else list(moments)[-1 - replay :]:
            if self._next is not None and moment.offset < self._next:
                continue
            if self._next is not None and moment.offset > self._next:
                pause = self._synthesise.fade(moment.offset - self._next)
                pieces.append(Piece(self._next - HOP, pause, None))
            if not hearing.directional:
                spectra = moment.field.heard.spectra[0]
            elif thorough:
                spectra = self._extract(moment, direction)
            else:
                spectra = hearing.steerings.towards(*direction).listen(moment.field)[0]
            pieces.append(Piece(moment.offset - HOP, self._synthesise(spectra), spectra))
            self._next = moment.offset + BLOCK
        return pieces
