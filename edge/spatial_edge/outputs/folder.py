"""The folder that `analyze` writes for one recording."""

from __future__ import annotations

import json
import re
import wave
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from spatial_edge.frontend.stft import RATE
from spatial_edge.listening.audio_buffer import AudioBuffer
from spatial_edge.outputs.frames import FRAMES_PER_SECOND, Framer
from spatial_edge.results import HANDED_OVER, UNRECOGNISED, Audio, Event, Source, Step

EVENTS, ALERTS, FRAMES = "events.jsonl", "alerts.jsonl", "frames.csv"
SELD, CLASSES, PLOT = "seld.csv", "classes.txt", "plot.svg"
_CLIP = re.compile(r'"audio": "(event-\d+\.wav)"')


def _clear(folder: Path) -> None:
    """Removes what an earlier run wrote here, and nothing else."""
    (folder / PLOT).unlink(missing_ok=True)
    if (folder / EVENTS).exists():
        with (folder / EVENTS).open(encoding="utf-8", errors="replace") as lines:
            for clip in filter(None, map(_CLIP.search, lines)):
                (folder / clip[1]).unlink(missing_ok=True)


class _SeldRows:
    """Rows wait for their event's final label, and so for a minute at most."""

    def __init__(self, file: TextIO, labels: Sequence[str]) -> None:
        self._file = file
        self._classes = {label: index for index, label in enumerate(labels)}
        self._waiting: deque[tuple[int, Source]] = deque()
        self._rows: Counter[str] = Counter()
        self._final: dict[str, int] = {}

    def add(self, frame: int, source: Source) -> None:
        if source.azimuth is not None:
            self._waiting.append((frame, source))
            self._rows[source.id] += 1

    def close(self, event: Event) -> None:
        if event.id in self._rows:
            self._final[event.id] = self._classes[event.label]
        while self._waiting and self._waiting[0][1].id in self._final:
            frame, source = self._waiting.popleft()
            place = source.azimuth or 0, source.elevation or 0, 100 * (source.distance or 0)
            values = frame, self._final[source.id], int(source.id), *map(round, place)
            self._file.write(",".join(map(str, values)) + "\n")
            self._rows[source.id] -= 1
            if not self._rows[source.id]:
                del self._rows[source.id], self._final[source.id]


def _degrees(angle: float | None) -> str:
    return "" if angle is None else f"{angle:.1f}"


class _Clip:
    """An event's WAV file, written a few seconds at a time.

    It has 24 bits, because a quiet array's sounds lie near the 16th. soundfile takes several times
    as long over those, and waits for the disk after every clip.
    """

    def __init__(self, path: Path, offset: int) -> None:
        self.path = path
        self._waiting, self._written = AudioBuffer(), offset
        self._file = wave.open(str(path), "wb")  # noqa: SIM115
        self._file.setparams((1, 3, RATE, 0, "NONE", ""))

    def add(self, audio: Audio) -> None:
        self._waiting.write(audio.offset, audio.samples)
        if self._waiting.end - self._written > 2 * HANDED_OVER:
            self._write(self._waiting.end - HANDED_OVER)

    def close(self, event: Event) -> None:
        with self._file:
            self._write(
                self._waiting.end if event.audio_end is None else round(event.audio_end * RATE)
            )

    def _write(self, end: int) -> None:
        samples = self._waiting.read(self._written, max(end, self._written))
        self._waiting.forget(end)
        self._written += len(samples)
        steps = np.rint(samples * 2**23).clip(-(2**23), 2**23 - 1)
        quads = steps.astype("<i4").view(np.uint8).reshape(-1, 4)
        self._file.writeframes(np.stack([quads[:, byte] for byte in range(3)], 1).tobytes())


def write_folder(
    folder: Path,
    steps: Iterable[Step],
    labels: Sequence[str],
    node: str,
    epoch: float,
    directional: bool,
) -> tuple[Counter[str], Counter[str]]:
    """Writes as the steps come, whose ids must be numbers. Counts events and alerts by label."""
    folder.mkdir(parents=True, exist_ok=True)
    _clear(folder)
    labels = list(dict.fromkeys([*labels, UNRECOGNISED]))
    (folder / CLASSES).write_text("".join(f"{label}\n" for label in labels), encoding="utf-8")
    counts, raised = Counter[str](), Counter[str]()
    clips: dict[str, _Clip] = {}
    with (
        (folder / EVENTS).open("w", encoding="utf-8") as events,
        (folder / ALERTS).open("w", encoding="utf-8") as alerts,
        (folder / FRAMES).open("w", encoding="utf-8") as frames,
        (folder / SELD).open("w", encoding="utf-8") as seld_file,
    ):
        framer, seld = Framer(), _SeldRows(seld_file, labels)
        frames.write("time,event,azimuth,elevation\n")
        for step in steps:
            for frame, source in framer(step):
                if directional and source.azimuth is None:
                    continue
                place = f"{_degrees(source.azimuth)},{_degrees(source.elevation)}"
                frames.write(f"{frame / FRAMES_PER_SECOND:.1f},{source.id},{place}\n")
                seld.add(frame, source)
            for piece in step.audio:
                if piece.id not in clips:
                    clips[piece.id] = _Clip(folder / f"event-{int(piece.id):04d}.wav", piece.offset)
                clips[piece.id].add(piece)
            for event in step.events:
                if event.phase == "end":
                    if clip := clips.pop(event.id, None):
                        clip.close(event)
                    name = clip.path.name if clip else None
                    events.write(json.dumps(event.message(node, epoch, name)) + "\n")
                    seld.close(event)
                    counts[event.label] += 1
            for alert in step.alerts:
                if alert.phase == "cleared":
                    alerts.write(json.dumps(alert.message(node, epoch)) + "\n")
                    raised[alert.label] += 1
    return counts, raised
