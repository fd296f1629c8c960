"""What live audio can follow, and its spelling in settings and requests."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from spatial_edge.arrays.geometry import wrap
from spatial_edge.errors import UserError

Kind = Literal["talker", "all", "bearing", "zone", "label", "event"]
FORMS = "talker, all, bearing:AZIMUTH[,ELEVATION], zone:NAME, label:NAME or event:ID"
MAX_ID = 64  # characters


@dataclass(frozen=True)
class Target:
    kind: Kind
    name: str = ""  # of a zone, label or event
    azimuth: float = 0.0
    elevation: float | None = None

    @property
    def steered_id(self) -> str | None:
        """The id of the one piece of audio that a bearing needs; None for other targets."""
        return str(self) if self.kind == "bearing" else None

    def __str__(self) -> str:
        if self.kind == "bearing":
            return f"bearing:{self.azimuth:g}" + (
                "" if self.elevation is None else f",{self.elevation:g}"
            )
        return f"{self.kind}:{self.name}" if self.name else self.kind


def _bearing(text: str) -> Target:
    try:
        azimuth, *elevation = map(float, text.split(",", 1))
        if abs(azimuth) <= 360 and all(abs(up) <= 90 for up in elevation):
            return Target("bearing", "", wrap(azimuth), elevation[0] if elevation else None)
    except ValueError:
        pass
    raise UserError(
        f"{text[:MAX_ID]!r} is no bearing. Give an azimuth from -180 to 180 degrees, and perhaps "
        "an elevation from -90 to 90, as in bearing:45 or bearing:45,20."
    )


def _among(kind: Kind, name: str, known: Collection[str]) -> Target:
    for candidate in (name, name.lower()):
        if candidate in known:
            return Target(kind, candidate)
    shown = ", ".join(list(known)[:30]) or "none yet"
    raise UserError(f"There is no {kind} {name[:MAX_ID]!r} to follow. The {kind}s are: {shown}.")


def parse_target(text: str, zones: Collection[str], labels: Collection[str]) -> Target:
    """Reads one of FORMS. A number, or the name of a zone or a label, may also stand alone."""
    kind, colon, value = (part.strip() for part in text.partition(":"))
    match kind.lower(), bool(colon):
        case "talker", False:
            return Target("talker")
        case "all", False:
            return Target("all")
        case "bearing", True:
            return _bearing(value)
        case "zone", True:
            return _among("zone", value, zones)
        case "label", True:
            return _among("label", value, labels)
        case "event", True if 0 < len(value) <= MAX_ID:
            return Target("event", value)
        case _, False if kind in zones:
            return Target("zone", kind)
        case label, False if label in labels:
            return Target("label", label)
        case number, False if number.lstrip("+-")[:1].isdigit():
            return _bearing(number)
    raise UserError(f"Cannot follow {text[:MAX_ID]!r}. Give {FORMS}.")
