"""What recent history says of the settings: a threshold's effect, and where a zone would help."""

from __future__ import annotations

import numpy as np

from spatial_edge.arrays.geometry import wrap
from spatial_edge.history.browse import Filter
from spatial_edge.history.snapshot import Snapshot
from spatial_edge.history.table import NO_ZONE
from spatial_edge.labels import EMERGENCIES, MUSIC, SPEECH
from spatial_edge.results import Message, iso_time

DAY = 86400.0
MOST_EXAMPLES = 10

BIN_DEGREES = 5
PLACE_BINS = 7  # a loudspeaker's bearings scatter over about this many
LEAST_HOURS = 2.0
LEAST_MUSIC = 0.05  # of a place's time; people who talk at a table make none


def threshold_effect(
    table: Snapshot, label: str, threshold: float, current: float, days: float
) -> Message:
    """The alerts that were weaker than a higher threshold, or the misses that beat a lower one."""
    since = table.now - days * DAY
    recent = Filter(since, labels=[label]).on(table)(table.alerts(since, table.now))
    changes: list[Message] = []
    if label not in EMERGENCIES and threshold > current:
        changes = [
            {key: alert[key] for key in ("id", "time", "confidence")} | {"change": "lost"}
            for alert in table.messages(recent["row"].tolist())
            if alert.get("confidence", 1) < threshold
        ]
    elif label not in EMERGENCIES and threshold < current:
        changes = [
            {"id": None, "time": iso_time(m.time), "confidence": m.confidence, "change": "gained"}
            for m in table.near_misses(label, threshold, since)
        ]
    return {
        "days": round(max(0.0, table.now - max(since, table.contents.begin)) / DAY, 1),
        "alerts": len(recent),
        "lost": len(changes) * (threshold > current),
        "gained": len(changes) * (threshold < current),
        "examples": sorted(changes, key=lambda c: c["time"], reverse=True)[:MOST_EXAMPLES],
    }


def programme_places(table: Snapshot, days: float) -> list[Message]:
    """Bearings outside any zone that gave hours of speech and music, the most first."""
    since, bins = table.now - days * DAY, 360 // BIN_DEGREES
    select = Filter(since, labels=[SPEECH, MUSIC], zones=[NO_ZONE]).on(table)
    is_music = np.array([name == MUSIC for name in table.contents.names], int)
    seconds = np.zeros((int(days) + 1, 2, bins))  # by day, speech or music, and bearing
    for chunk in map(select, table.chunks(since, table.now)):
        chunk = chunk[(np.abs(chunk["azimuth"]) <= 180) & (chunk["time"] <= table.now)]
        day = ((table.now - chunk["time"]) / DAY).astype(int)
        bearing = np.round(chunk["azimuth"] / BIN_DEGREES).astype(int) % bins
        cells = (day * 2 + is_music[chunk["label"]]) * bins + bearing
        seconds += np.bincount(cells, chunk["duration"], seconds.size).reshape(seconds.shape)
    places: list[Message] = []
    half = PLACE_BINS // 2
    windows = (np.arange(bins)[:, None] + np.arange(-half, half + 1)) % bins
    while True:
        by_bearing = seconds.sum(axis=(0, 1))
        window = windows[np.argmax(by_bearing[windows].sum(axis=1))]
        place = seconds[:, :, window]
        if place.sum() < LEAST_HOURS * 3600:
            return places
        if place[:, 1].sum() >= LEAST_MUSIC * place.sum():
            offset = np.average(np.arange(PLACE_BINS), weights=by_bearing[window])
            centre = round(float(window[0] + offset) * BIN_DEGREES)
            reach = PLACE_BINS * BIN_DEGREES / 2
            places.append(
                {
                    "from": wrap(centre - reach),
                    "to": wrap(centre + reach),
                    "azimuth": wrap(centre),
                    "hours": round(float(place.sum()) / 3600, 1),
                    "days": int(np.count_nonzero(place.sum(axis=(1, 2)) >= 600)),
                }
            )
        seconds[:, :, windows[window].ravel()] = 0  # with its skirts
