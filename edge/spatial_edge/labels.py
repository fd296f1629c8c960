"""The labels that mean something to the daemon itself, whichever tagger runs."""

import re

SPEECH, MUSIC = "speech", "music"
SMOKE_ALARM, CO_ALARM, LOW_BATTERY = "smoke_alarm", "co_alarm", "low_battery"
ALARM, BEEP = "alarm", "beep"

# Watched by default for automations, but too ordinary to notify anyone of.
EVERYDAY = (SPEECH, MUSIC, "cough", "laughter")
# What a television or a radio is mostly named.
PROGRAMME = (SPEECH, MUSIC)
# Only mute silences these, or a rule that names them outright.
EMERGENCIES = (SMOKE_ALARM, CO_ALARM)
# Told by their rhythm, so they need no tagger.
RHYTHMS = (*EMERGENCIES, LOW_BATTERY, ALARM, BEEP)
# An alert's label, and the wider one that its events carry.
EVENT_LABELS = {
    SMOKE_ALARM: ALARM,
    CO_ALARM: ALARM,
    LOW_BATTERY: ALARM,
    BEEP: ALARM,
    "doorbell": "bell",
}
# An alert's label, and the wider one whose sensor it also turns on.
ALSO_TURNS_ON = {SMOKE_ALARM: ALARM, CO_ALARM: ALARM, "doorbell": "bell"}


def slug(name: str) -> str:
    """A class's name as a label: "Neigh, whinny" becomes `neigh_whinny`."""
    return re.sub(r"[\W_]+", "_", name.lower().replace("'", "")).strip("_") or "other"
