"""How much evidence each label needs for an alert, and how long that alert holds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import asdict

from spatial_edge.config.rules import AlertTiming
from spatial_edge.labels import (
    ALARM,
    BEEP,
    CO_ALARM,
    EVERYDAY,
    LOW_BATTERY,
    MUSIC,
    SMOKE_ALARM,
    SPEECH,
)

WATCHED = (
    *(SMOKE_ALARM, CO_ALARM, ALARM, LOW_BATTERY),
    *("doorbell", "knock", "baby_cry", "dog", "cat", "glass", "siren", "water"),
    *EVERYDAY,
)


class Policy(NamedTuple):
    min_seconds: float = 1.0  # of sound, not necessarily unbroken, that an alert rests on
    hold_seconds: float = 5.0
    cooldown_seconds: float = 0.0
    # The odds of a score are divided by this before it meets the label's threshold, because a
    # wrong alert costs more than a wrong label on an event. Other taggers get this default.
    caution: float = 3.0


# Chosen on simulated homes, near where their false alerts end, as other homes bring other mistakes.
POLICIES = {
    SMOKE_ALARM: Policy(0, 12),
    CO_ALARM: Policy(0, 12),
    LOW_BATTERY: Policy(0, 150),
    BEEP: Policy(0, 3),
    ALARM: Policy(8, 5, 0, 8),
    "doorbell": Policy(1, 8, 0, 3.2),
    "knock": Policy(0.5, 5, 0, 8.9),
    "glass": Policy(1, 8, 0, 2.6),
    "dog": Policy(1.5, 10, 0, 4.0),
    "cat": Policy(0.5, 10, 0, 4.0),
    "baby_cry": Policy(2, 12, 0, 4.9),
    "siren": Policy(2, 10, 0, 2.2),
    "water": Policy(3, 8, 0, 2.2),
    SPEECH: Policy(0.5, 2, 0, 2),
    MUSIC: Policy(2, 4, 0, 2),
    "cough": Policy(0.5, 2),
    "laughter": Policy(1, 2),
}


def policy_for(label: str, timings: Mapping[str, AlertTiming]) -> Policy:
    policy = POLICIES.get(label, Policy())
    if label not in timings:
        return policy
    return policy._replace(**{k: v for k, v in asdict(timings[label]).items() if v is not None})
