"""Weighs what the sources and the whole room say of one label, over the last few seconds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spatial_edge.alerts.policy import Policy
from spatial_edge.alerts.precedent import Precedent
from spatial_edge.labels import PROGRAMME
from spatial_edge.naming.window import WINDOW_SECONDS, Window

FAINT = 0.03  # a score under this is no evidence
ROOM_SHARE = 0.5  # of a score on which a source and the room are both heard
UNLOCATED = 2.0  # the caution with the room's score, where no source bears it out
LEAKED = 0.7  # how far talk or music in a window speaks against its source having made a sound
OVERHEARD = 10.0  # the caution with talk or music, which may be an ignored programme's leaking in
PAUSES = 1.0  # seconds over which evidence may be spread, beyond twice its own length


class Clue(NamedTuple):
    """What one half second says of a label."""

    score: float
    window: Window  # of the source that explains it, or else of the room
    taught: bool


def _doubted(score: float, caution: float) -> float:
    """With its odds divided by `caution`, so that a sure score stays sure."""
    return score / (score + caution * (1 - score))


def _owner(sources: Sequence[Window], label: str) -> Window:
    """A sound leaks into a programme's audio, and may score as high there as in its own."""

    def claim(window: Window) -> float:
        programme = max(window.scores.get(other, 0) for other in PROGRAMME if other != label)
        return window.scores[label] * (1 - LEAKED * programme)

    return max(sources, key=claim)


def find_clue(
    label: str,
    windows: Sequence[Window],
    is_ignored: Callable[[Window, str], bool],
    precedent: Precedent,
) -> Clue | None:
    """From the windows of one half second. The room is heard only where no ignored source is
    behind its score, or a television in an ignored zone would raise alerts through it."""
    hints = [window for window in windows if window.scores.get(label, 0) > FAINT]
    if not hints:
        return None
    allowed = [window for window in hints if not is_ignored(window, label)]
    room = next((window for window in windows if window.event is None), None)
    sources = [window for window in allowed if window is not room]
    best = max(sources, key=lambda window: window.scores[label], default=None)
    if best and label in best.taught:
        return Clue(best.scores[label], best, True)
    if len(allowed) < len(hints) or not room:
        if not best:
            return None
        ignored = [one.scores[label] for one in hints if one.event and is_ignored(one, label)]
        caution = 1 + OVERHEARD * max(ignored, default=0) * (label in PROGRAMME)
        return Clue(_doubted(precedent.score(best, label), caution), _owner(sources, label), False)
    if label in room.taught:
        return Clue(room.scores[label], best or room, True)
    in_room = precedent.score(room, label)
    if not best:
        return Clue(_doubted(in_room, UNLOCATED), room, False)
    # The room's score counts against a source only as far as that source fills the room.
    own = precedent.score(best, label)
    share = ROOM_SHARE * (1 if in_room > own else min(best.energy / (room.energy + 1e-20), 1))
    return Clue(own + share * (in_room - own), _owner(sources, label), False)


class Evidence:
    """One label's recent clues."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._needed = max(round(policy.min_seconds / WINDOW_SECONDS), 1)
        self._clues: list[Clue] = []

    def add(self, clue: Clue) -> None:
        self._clues.append(clue)

    def forget(self, now: float) -> None:
        oldest = now - 2 * self._needed * WINDOW_SECONDS - PAUSES
        longest_pause = max(self._policy.hold_seconds, 2 * PAUSES)
        if self._clues and self._clues[-1].window.end < now - longest_pause:
            oldest = now  # what comes next is another sound
        self._clues = [clue for clue in self._clues if clue.window.end > oldest]

    def __bool__(self) -> bool:
        return bool(self._clues)

    @property
    def best(self) -> float:
        return max((clue.score for clue in self._clues), default=0)

    def weigh(self, counts: Callable[[Clue], bool]) -> tuple[float, list[Clue]]:
        """The confidence, to compare with the label's threshold, and the clues that it rests on.

        It is the mean of the best clues that fill `min_seconds`, with its odds cut by `caution`.
        """
        clues = sorted(filter(counts, self._clues), key=lambda clue: -clue.score)
        if taught := [clue for clue in clues if clue.taught]:
            return taught[0].score, taught
        best = clues[: self._needed]
        if len(best) < self._needed:
            return 0.0, best
        mean = sum(clue.score for clue in best) / self._needed
        caution = (self._policy if best[0].window.tuned else Policy()).caution
        return _doubted(mean, caution), best
