"""What the pipeline returns. Times are seconds into the stream, angles degrees, distances metres.

Whatever the array cannot know is None. Where there is a `heading`, azimuths are the world's.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from spatial_edge.listening.localizer import Heard
    from spatial_edge.listening.stream import ExtractedBlock
    from spatial_edge.naming.window import Window

SCHEMA = 1
UNRECOGNISED = "other"
HANDED_OVER = 48_000  # the most samples that an event can give up to the one that follows it
# As a share of the estimate, in simulated rooms. It is the same for near and far, short and long.
DISTANCE_ERROR = 1 / 3

Phase = Literal["start", "update", "end"]
Message = dict[str, Any]  # the JSON form of an event or an alert


class PathPoint(NamedTuple):
    time: float
    azimuth: float | None
    elevation: float | None
    distance: float | None


@dataclass(slots=True)  # not frozen, which would triple the cost of making one in every block
class Source:
    """An open event as it is now. In a pause it stays listed, but is not `sounding`."""

    id: str
    sounding: bool
    label: str
    confidence: float
    azimuth: float | None
    elevation: float | None
    distance: float | None
    level_dbfs: float
    scores: Mapping[str, float] = field(default_factory=dict)  # under threshold too
    zone: str | None = None
    heading: float | None = None  # the direction that the array faces, if the pipeline is told

    @property
    def array_azimuth(self) -> float | None:
        return _from_array(self.azimuth, self.heading)


@dataclass(frozen=True, slots=True)
class Event:
    """One sound from one source. Its position and level are averages over the sound so far."""

    id: str
    phase: Phase
    label: str
    confidence: float
    start: float
    end: float | None  # None until the phase is "end"
    azimuth: float | None
    elevation: float | None
    distance: float | None
    level_dbfs: float
    path: tuple[PathPoint, ...] = ()
    audio_start: float = 0.0  # time of the first sample of the event's audio
    mirror_azimuth: float | None = None
    azimuth_error: float | None = None  # what the locator expects, on average, of one look
    peak_dbfs: float = -120.0  # level of the loudest block so far
    zone: str | None = None
    loud: bool = False
    # Set where the sound went on as another event, which is given the audio from this time again.
    audio_end: float | None = None
    scores: Mapping[str, float] = field(default_factory=dict)  # for every label, at the end
    taught: tuple[str, ...] = ()  # the labels that rest on what the owner taught
    azimuth_now: float | None = None  # where it was last heard
    heading: float | None = None  # the direction that the array faced then, if the pipeline is told

    @property
    def array_azimuth(self) -> float | None:
        """Where it was last heard, from the array's own front."""
        return _from_array(self.azimuth_now, self.heading)

    @property
    def distance_error(self) -> float | None:
        """In metres: how far off `distance` is on average."""
        return None if self.distance is None else DISTANCE_ERROR * self.distance

    def message(self, node: str, epoch: float, audio: str | None = None) -> Message:
        """The JSON form. `epoch` is the Unix time at which the stream began; `audio` a clip."""
        return {
            **_shared_keys(self, node, epoch),
            "end": rounded(self.end, 3),
            "azimuth": rounded(self.azimuth, 1),
            "azimuth_now": rounded(self.azimuth_now, 1),
            "array_azimuth": rounded(self.array_azimuth, 1),
            "heading": rounded(self.heading, 1),
            "mirror_azimuth": rounded(self.mirror_azimuth, 1),
            "azimuth_error": rounded(self.azimuth_error, 1),
            "elevation": rounded(self.elevation, 1),
            "distance": rounded(self.distance, 2),
            "distance_error": rounded(self.distance_error, 2),
            "level_dbfs": rounded(self.level_dbfs, 1),
            "peak_dbfs": rounded(self.peak_dbfs, 1),
            "zone": self.zone,
            "loud": self.loud,
            "path": [list(map(rounded, point, (3, 1, 1, 2))) for point in self.path],
            "audio": audio,
            "audio_start": rounded(self.audio_start, 3),
        }


@dataclass(frozen=True, slots=True)
class Alert:
    """Someone should be told. Unlike an event it waits for evidence, and is never taken back."""

    id: str
    phase: Literal["raised", "cleared"]
    label: str
    confidence: float
    start: float  # when the sound began
    raised: float
    cleared: float | None = None  # None until the phase is "cleared"
    azimuth: float | None = None  # None where the sound was not located
    zone: str | None = None
    events: tuple[str, ...] = ()  # the ids of the events that it rests on

    def message(self, node: str, epoch: float) -> Message:
        """The JSON form. `epoch` is the Unix time at which the stream began."""
        return {
            **_shared_keys(self, node, epoch),
            "raised": rounded(self.raised, 3),
            "cleared": rounded(self.cleared, 3),
            "azimuth": rounded(self.azimuth, 1),
            "zone": self.zone,
            "events": list(self.events),
        }


class NearMiss(NamedTuple):
    """A sound that a lower threshold would have made an alert of."""

    label: str
    confidence: float
    start: float


@dataclass(slots=True)
class Audio:
    """Extracted float32 samples of one event, or of one bearing given to `Pipeline.steer`.

    An id's pieces follow each other without gaps. An event's first piece comes in the step of its
    `start` and reaches back before the onset; its last comes no later than the step of its `end`.
    Nothing comes during a pause: the piece that follows one starts with the silence.
    """

    id: str
    offset: int  # index in the stream of the first sample
    samples: np.ndarray
    blocks: Sequence[ExtractedBlock] = field(default=(), repr=False, compare=False)  # with spectra


@dataclass(slots=True)
class Step:
    """All that became known with one block of input."""

    time: float  # the end of the block
    level_dbfs: float  # at the first mic
    sources: tuple[Source, ...] = ()
    events: tuple[Event, ...] = ()
    audio: tuple[Audio, ...] = ()
    alerts: tuple[Alert, ...] = ()
    near_misses: tuple[NearMiss, ...] = ()
    # Those of ignored sources too. The sources' come before the room's.
    windows: tuple[Window, ...] = field(default=(), repr=False, compare=False)
    spectra: np.ndarray | None = field(default=None, repr=False, compare=False)  # of the first mic
    heard: Heard | None = field(default=None, repr=False, compare=False)


def _from_array(azimuth: float | None, heading: float | None) -> float | None:
    return (azimuth - heading + 180) % 360 - 180 if heading and azimuth is not None else azimuth


def _shared_keys(report: Event | Alert, node: str, epoch: float) -> Message:
    return {
        "schema": SCHEMA,
        "node": node,
        "id": report.id,
        "phase": report.phase,
        "label": report.label,
        "confidence": rounded(report.confidence, 2),
        "time": iso_time(epoch + report.start),
        "start": rounded(report.start, 3),
    }


def iso_time(unix_time: float) -> str:
    time = datetime.fromtimestamp(unix_time, timezone.utc)
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)
