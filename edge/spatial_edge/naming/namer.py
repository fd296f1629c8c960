"""Gives an event its label from its windows' scores, and notices when its sound becomes another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from operator import itemgetter

from spatial_edge.labels import EVENT_LABELS
from spatial_edge.naming.tagger import DEFAULT_THRESHOLD
from spatial_edge.naming.window import Window
from spatial_edge.results import UNRECOGNISED

SHOWN_SCORES = 5
MEMORY = 0.98  # per window, so that the label of an endless sound rests on its last half minute
# A window departs from its event if it is fairly sure of a label that the event has all but ruled
# out, and all but rules out the event's own. The sound has changed once such scores add up.
FAIRLY_SURE, RULED_OUT, CHANGE = 0.4, 0.17, 0.75
LEAD_IN = 0.3  # an event that weighs less than this share of the next window was only its start
UNKNOWN_WORTH = 0.35  # of a departure to `other`, which is as often a poor look at the same sound


def best_label(scores: Mapping[str, float], thresholds: Mapping[str, float]) -> tuple[str, float]:
    """The highest score that reaches its threshold, or else `other` and how likely that is."""
    named = [
        (label, score)
        for label, score in scores.items()
        if label != UNRECOGNISED and label not in EVENT_LABELS
    ]
    passed = [pair for pair in named if pair[1] >= thresholds.get(pair[0], DEFAULT_THRESHOLD)]
    nearest = max((score for _, score in named), default=1)
    return max(passed, key=itemgetter(1), default=(UNRECOGNISED, 1 - nearest))


def _highest(scores: Mapping[str, float]) -> str:
    return max(scores.keys() - EVENT_LABELS.keys(), key=lambda label: (scores[label], label))


def _loudness(window: Window) -> float:
    return float(window.energy**0.5) + 1e-12


class Namer:
    """Names one sound as it goes on. Loud windows count for more than quiet ones."""

    def __init__(self, thresholds: Mapping[str, float]) -> None:
        """It sees later changes to `thresholds`."""
        self.label = UNRECOGNISED
        self.confidence = 0.0
        self.means: dict[str, float] = {}  # each label's score
        self.scores: dict[str, float] = {}  # the highest few, under threshold too
        self._thresholds = thresholds
        self._sums: dict[str, float] = {}
        self._weight = 0.0
        self._evidence: defaultdict[str, float] = defaultdict(float)  # of each window's best label
        self.taught: dict[str, float] = {}  # one sure window is enough for these
        self._departures: list[Window] = []
        self._departure = UNRECOGNISED  # the label that they agree on

    def hear(self, window: Window) -> list[Window]:
        """Returns nothing, or else the last windows, if they are the start of another sound."""
        label = _highest(window.scores)
        is_new = self._is_new(window, label)
        departs = is_new and window.scores.get(_highest(self.means), 0) < RULED_OUT
        if label != self._departure or not departs:
            self.finish()
        # One that holds both sounds waits too, or the event could no longer rule the new one out.
        if not (departs or (is_new and label != UNRECOGNISED)):
            self._add(window)
            return []
        self._departure = label
        self._departures.append(window)
        worth = UNKNOWN_WORTH if label == UNRECOGNISED else 1
        if not departs or worth * sum(one.scores[label] for one in self._departures) < CHANGE:
            return []
        changed, self._departures = self._departures, []
        return changed

    def finish(self) -> None:
        """Takes in the windows that departed, but not for long enough."""
        while self._departures:
            self._add(self._departures.pop(0))

    def _is_new(self, window: Window, label: str) -> bool:
        """Whether the window is fairly sure of a label that a settled event has ruled out."""
        if not self.means or window.taught or window.scores[label] < FAIRLY_SURE:
            return False
        own = _highest(self.means)
        settled = self.means[own] >= FAIRLY_SURE and own not in self.taught
        settled &= self._evidence[own] >= CHANGE  # or a poor first look would be a sound by itself
        settled &= self._weight >= (1 if own == UNRECOGNISED else LEAD_IN) * _loudness(window)
        return settled and self.means.get(label, 0) < RULED_OUT

    def _add(self, window: Window) -> None:
        weight, sums, best = _loudness(window), self._sums, _highest(window.scores)
        self._evidence[best] += window.scores[best]
        self._weight = MEMORY * self._weight + weight
        self._sums = {
            label: MEMORY * sums.get(label, 0) + weight * window.scores.get(label, 0)
            for label in sums | window.scores
        }
        self.means = {label: total / self._weight for label, total in self._sums.items()}
        self.recognise(window)

    def recognise(self, window: Window) -> None:
        """Takes from a window only what was taught."""
        for label in window.taught:
            self.taught[EVENT_LABELS.get(label, label)] = self.taught[label] = window.scores[label]
        self.means |= self.taught
        shown = (pair for pair in self.means.items() if pair[0] not in EVENT_LABELS)
        self.scores = dict(sorted(shown, key=itemgetter(1), reverse=True)[:SHOWN_SCORES])
        self.label, self.confidence = best_label(self.taught or self.means, self._thresholds)
