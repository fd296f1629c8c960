"""Carries a change in the spectra of extracted audio over to its samples."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from spatial_edge.frontend.stft import BLOCK, InverseStft
from spatial_edge.listening.stream import ExtractedBlock
from spatial_edge.results import Audio

Change = Callable[[str, ExtractedBlock], np.ndarray | None]  # the spectra to add to an id's, if any


class Resynthesis:
    """Audio that comes late and without spectra, as after a rule has held it back, stays as is."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._streams: dict[str, tuple[int, InverseStft]] = {}  # with the offset that comes next

    def __call__(self, audio: Iterable[Audio]) -> tuple[Audio, ...]:
        """Takes the audio of each step in turn."""
        before, self._streams = self._streams, {}
        return tuple(self._changed(one, *before.get(one.id, (0, None))) for one in audio)

    def _changed(self, audio: Audio, expected: int, synthesise: InverseStft | None) -> Audio:
        samples = audio.samples.copy()
        for block in audio.blocks:
            spectra = self._change(audio.id, block)
            synthesise = synthesise if block.offset == expected else None
            if spectra is not None:
                synthesise = synthesise or InverseStft()
                added, expected = synthesise(spectra), block.offset + BLOCK
                self._streams[audio.id] = expected, synthesise
            elif synthesise:
                added = synthesise.fade(BLOCK)
            else:
                continue
            at = block.offset - audio.offset
            part = samples[max(at, 0) : max(at + BLOCK, 0)]
            part += added[max(-at, 0) :][: len(part)]
        return Audio(audio.id, audio.offset, samples)
