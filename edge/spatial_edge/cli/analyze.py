"""Finds, names and extracts the sounds in recordings, and writes a folder for each."""

import argparse
import gc
import json
import os
from collections import Counter
from pathlib import Path

from spatial_edge.capture.recording import Recording
from spatial_edge.cli.offline import Offline, add_offline_options, writing_to
from spatial_edge.errors import UserError
from spatial_edge.frontend.stft import RATE
from spatial_edge.outputs.folder import EVENTS, PLOT, write_folder
from spatial_edge.render.hindsight import Hindsight


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="WAV or FLAC")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets a folder for each file's stem"
    )
    parser.add_argument("--plot", action="store_true", help=f"draw azimuth against time in {PLOT}")
    add_offline_options(parser)


def run(args: argparse.Namespace) -> int:
    offline, files = Offline(args), dict[str, Path]()
    for path in args.files:  # all are checked before the first is analysed
        Recording(path, offline.spec).close()
        stem = path.stem if path.stem.strip(".") else path.name  # dots alone lead out of --out
        if not files.setdefault(stem, path).samefile(path):
            raise UserError(
                f"{files[stem]} and {path} would both go to {args.out / stem}. "
                "Rename one, or analyse it with another --out."
            )
    gc.freeze()  # what start-up made stays for good, so the collector need not look at it again
    for stem, path in files.items():
        with Recording(path, offline.spec) as recording, writing_to(args.out / stem):
            _analyze(offline, recording, args.out / stem, args.plot)
    return 0


def _analyze(offline: Offline, recording: Recording, folder: Path, plot: bool) -> None:
    seconds = recording.samples / RATE
    epoch = recording.path.stat().st_mtime - seconds  # a recorder last writes as it stops
    factory, node = offline.factory, offline.config.node
    hindsight, directional = Hindsight(factory.array), len(factory.array) > 1
    steps = hindsight(offline.steps(recording, factory.pipeline(), hindsight.hear))
    events, alerts = write_folder(folder, steps, factory.event_labels, node, epoch, directional)
    if plot:
        title = os.fsencode(recording.path.name).decode(errors="replace")
        from spatial_edge.render.plot import write_plot

        with (folder / EVENTS).open(encoding="utf-8") as lines:
            write_plot(folder / PLOT, map(json.loads, lines), seconds, title)
    raised = f"; alerts: {_listed(alerts)}" if alerts else ""
    print(f"{folder}: {_listed(events) or 'no events'} in {seconds:.1f} s{raised}")


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {label}" for label, count in counts.most_common())
