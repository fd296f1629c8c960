"""Tempers a window's score by what its source has been doing for the last four seconds.

One stroke of a long spell of chopping may sound like a knock. A real knock follows silence, or
sounds that have a name of their own, such as talk.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from spatial_edge.labels import ALARM, MUSIC, SPEECH
from spatial_edge.naming.window import WINDOW_SECONDS, Window

SECONDS = 8.5 * WINDOW_SECONDS
BACKGROUNDS = (SPEECH, MUSIC, "noise", "water", "siren", ALARM)  # anything can sound amid these


class _Heard(NamedTuple):
    source: str | None
    end: float
    energy: float
    scores: Mapping[str, float]


class Precedent:
    def __init__(self) -> None:
        self._heard: deque[_Heard] = deque()

    def hear(self, windows: Iterable[Window]) -> None:
        self._heard.extend(_Heard(one.source, one.end, one.energy, one.scores) for one in windows)
        while self._heard and self._heard[0].end < self._heard[-1].end - SECONDS:
            self._heard.popleft()

    def score(self, window: Window, label: str) -> float:
        """The geometric mean of a window's own score and its source's recent mean score."""
        own, total, weights = window.scores.get(label, 0), 0.0, 0.0
        for source, end, energy, scores in self._heard:
            if source == window.source and end <= window.end:
                score, background = scores.get(label, 0), max(scores.get(k, 0) for k in BACKGROUNDS)
                weight = energy**0.25 * (1 - background * (1 - score))
                total, weights = total + weight * score, weights + weight
        return float((own * total / weights) ** 0.5) if weights else own
