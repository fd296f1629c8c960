"""Raises, holds and clears an alert for each label, from windows' scores and from rhythms."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from spatial_edge.alerts.evidence import FAINT, Clue, Evidence, find_clue
from spatial_edge.alerts.policy import Policy, policy_for
from spatial_edge.alerts.precedent import Precedent
from spatial_edge.alerts.rules import Rules
from spatial_edge.arrays.geometry import wrap
from spatial_edge.config.rules import AlertTiming
from spatial_edge.labels import ALARM, EMERGENCIES, MUSIC, PROGRAMME
from spatial_edge.naming.rhythms.detector import Rhythm
from spatial_edge.naming.tagger import DEFAULT_THRESHOLD
from spatial_edge.naming.window import Window
from spatial_edge.results import Alert, NearMiss, Source, Step

KEEPING = 0.6  # of its threshold, that a score needs to keep an open alert going
NEAR = 0.5  # of the threshold, from which a miss is worth noting
BORNE_OUT = 0.5  # the score from which a window is taken to hold its label
MUSIC_SECONDS = 8.0  # as long as the stretch of tone that an alarm rests on
SAME_PLACE = 20.0  # degrees
DIRECT = 0.92  # the locator gets this sure of an alarm in the room, and seldom of one next door
LINGERING = 1.0  # seconds after an ignored sound in which the room may still hold it
MOST_EVENTS = 32  # that an alert lists


@dataclass
class _OpenAlert:
    id: str
    start: float
    raised: float
    heard: float  # when it was last borne out
    confidence: float = 0.0  # the highest so far
    azimuth: float | None = None
    zone: str | None = None
    events: dict[str, None] = field(default_factory=dict)

    def rests_on(self, event: str) -> None:
        if len(self.events) < MOST_EVENTS:
            self.events[event] = None


def _beeps(source: Source, azimuth: float | None) -> bool:
    """Whether a source may be the alarm that was heard from there."""
    if source.azimuth is None or azimuth is None:
        return source.label == ALARM
    return abs(wrap(source.azimuth - azimuth)) < SAME_PLACE


def _alarm_bearing(azimuth: float | None, sources: Sequence[Source]) -> float | None:
    """A syllable or a note that begins with a beep can lend it a programme's bearing. A source
    elsewhere that is named an alarm knows better."""
    there = {source.label for source in sources if _beeps(source, azimuth)}
    if ALARM in there or there.isdisjoint(PROGRAMME):
        return azimuth
    return next((source.azimuth for source in sources if source.label == ALARM), azimuth)


@dataclass
class _Watch:
    """One label's state."""

    label: str
    policy: Policy
    evidence: Evidence
    alert: _OpenAlert | None = None
    rests_until: float = -math.inf
    near_miss: NearMiss | None = None

    def report(self, cleared: float | None = None) -> Alert:
        own = self.alert
        assert own is not None
        return Alert(
            own.id,
            "raised" if cleared is None else "cleared",
            self.label,
            own.confidence,
            own.start,
            own.raised,
            cleared,
            own.azimuth,
            own.zone,
            tuple(own.events),
        )

    def clear(self, now: float) -> Alert:
        cleared = self.report(now)
        self.alert, self.evidence = None, Evidence(self.policy)
        self.rests_until = now + self.policy.cooldown_seconds
        return cleared


class Decider:
    """It sees later changes to `thresholds`. Without `ids`, alerts are "a1", "a2" and so on."""

    def __init__(
        self,
        rules: Rules,
        thresholds: Mapping[str, float],
        timings: Mapping[str, AlertTiming],
        ids: Iterator[str] | None = None,
    ) -> None:
        self._rules, self._thresholds, self._timings = rules, thresholds, timings
        self._ids = ids or (f"a{number}" for number in itertools.count(1))
        self._watches: dict[str, _Watch] = {}  # only those with something in hand
        self._precedent = Precedent()
        self._music_heard = -math.inf
        self._ignored_heard: dict[str, float] = {}  # by label, of any ignored source
        self._due = math.inf  # when they next need a look, if nothing is heard

    def decide(self, step: Step, rhythms: Sequence[Rhythm], watched: Collection[str]) -> Step:
        """Adds the alerts to a step that has its windows, and has been through the rules."""
        if not (step.windows or rhythms or step.time >= self._due):
            return step
        before = {label for label, watch in self._watches.items() if watch.alert}
        for rhythm in rhythms:
            if rhythm.label in watched or rhythm.label in EMERGENCIES:
                self._hear_rhythm(rhythm, step)
        if any(window.scores.get(MUSIC, 0) >= BORNE_OUT for window in step.windows):
            self._music_heard = step.time
        self._precedent.hear(step.windows)
        taught = {label for window in step.windows for label in window.taught}
        for end in sorted({window.end for window in step.windows}):
            windows = [window for window in step.windows if window.end == end]
            hinted = {
                k for window in windows for k, score in window.scores.items() if score > FAINT
            }
            for label in sorted(hinted.intersection({*watched, *taught}).difference(EMERGENCIES)):
                if clue := find_clue(label, windows, self._is_ignored, self._precedent):
                    self._hear_clue(label, clue, step.time)

        alerts, misses = [], []
        for label, watch in list(self._watches.items()):
            self._weigh(watch, step.time)
            if watch.alert and label not in before:
                alerts.append(watch.report())
            elif watch.alert and step.time >= watch.alert.heard + watch.policy.hold_seconds:
                alerts.append(watch.clear(step.time))
            if not (watch.alert or watch.evidence):
                misses += [watch.near_miss] if watch.near_miss else []
                watch.near_miss = None
                if step.time >= watch.rests_until:
                    del self._watches[label]
        self._due = step.time + 0.5 if self._watches else math.inf
        step.alerts, step.near_misses = tuple(alerts), tuple(misses)
        return step

    def clear_all(self, now: float) -> tuple[Alert, ...]:
        """Ends every alert, and forgets all evidence."""
        watches, self._watches, self._precedent = self._watches, {}, Precedent()
        return tuple(watch.report(now) for watch in watches.values() if watch.alert)

    def _watch(self, label: str) -> _Watch:
        if label not in self._watches:
            policy = policy_for(label, self._timings)
            self._watches[label] = _Watch(label, policy, Evidence(policy))
        return self._watches[label]

    def _threshold(self, label: str) -> float:
        return self._thresholds.get(label, DEFAULT_THRESHOLD)

    def _is_told_already(self, label: str) -> bool:
        """A smoke alarm is an `alarm` too, but is told once, under its own name."""
        watches = self._watches
        return label == ALARM and any(watches[k].alert for k in EMERGENCIES if k in watches)

    def _may_raise(self, watch: _Watch, now: float) -> bool:
        return now >= watch.rests_until and not self._is_told_already(watch.label)

    def _hear_rhythm(self, rhythm: Rhythm, step: Step) -> None:
        azimuth = _alarm_bearing(rhythm.azimuth, step.sources)
        if self._rules.silences(rhythm.label, azimuth):
            return
        watch, now = self._watch(rhythm.label), step.time
        if not watch.alert:
            # A violin can hold a tone too. A tagger that merely does not know the sound has no say.
            in_music = self._music_heard > now - MUSIC_SECONDS
            if rhythm.label == ALARM and in_music and watch.evidence.best < BORNE_OUT:
                return
            if now - rhythm.start < watch.policy.min_seconds or not self._may_raise(watch, now):
                return
            watch.alert = _OpenAlert(next(self._ids), rhythm.start, now, now)
        alert = watch.alert
        alert.heard, alert.confidence = now, max(alert.confidence, rhythm.confidence)
        if azimuth is not None:
            alert.azimuth, alert.zone = azimuth, self._rules.zone_at(azimuth)
        for source in step.sources:
            if _beeps(source, azimuth):
                alert.rests_on(source.id)

    def _hear_clue(self, label: str, clue: Clue, now: float) -> None:
        watch = self._watch(label)
        watch.evidence.add(clue)
        if watch.alert and clue.score >= KEEPING * self._threshold(label) and self._counts(clue):
            watch.alert.heard = now
            self._note_source(watch.alert, label, clue.window)

    def _is_ignored(self, window: Window, label: str) -> bool:
        """The room is ignored with a source, and a little longer: a track can break off early."""
        ignored = self._rules.silences(label, window.azimuth, window.elevation)
        if window.event is None:
            return ignored or self._ignored_heard.get(label, -math.inf) > window.start - LINGERING
        if ignored and window.scores[label] >= BORNE_OUT:
            self._ignored_heard[label] = window.end
        return ignored

    def _counts(self, clue: Clue) -> bool:
        return not self._rules.is_playback(clue.window)

    def _weigh(self, watch: _Watch, now: float) -> None:
        watch.evidence.forget(math.inf if self._is_told_already(watch.label) else now)
        confidence, clues = watch.evidence.weigh(self._counts)
        if not clues:
            return
        threshold, start = self._threshold(watch.label), min(clue.window.start for clue in clues)
        if not watch.alert and confidence >= threshold and self._may_raise(watch, now):
            watch.alert, watch.near_miss = _OpenAlert(next(self._ids), start, now, now), None
            for clue in clues:
                self._note_source(watch.alert, watch.label, clue.window)
        if watch.alert:
            watch.alert.confidence = max(watch.alert.confidence, confidence)
        elif threshold > confidence > max(NEAR * threshold, (watch.near_miss or (0, 0))[1]):
            watch.near_miss = NearMiss(watch.label, confidence, start)

    def _note_source(self, alert: _OpenAlert, label: str, window: Window) -> None:
        """The first located source lends the alert its bearing."""
        if window.event is not None:
            alert.rests_on(window.event)
        guessed = label == ALARM and window.surest < DIRECT
        if alert.azimuth is None and window.azimuth is not None and not guessed:
            alert.azimuth = window.azimuth
            alert.zone = self._rules.zone_at(window.azimuth, window.elevation)
