"""What `analyze` and `extract` share: their options, and the pipeline run over a file."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from spatial_edge.arrays.presets import load_array
from spatial_edge.capture.recording import Recording
from spatial_edge.cli.daemon_options import with_options
from spatial_edge.cli.model_options import add_model_options
from spatial_edge.config.file import load_config
from spatial_edge.errors import UserError
from spatial_edge.frontend.stft import RATE
from spatial_edge.pipeline.factory import PipelineFactory
from spatial_edge.pipeline.pipeline import Pipeline
from spatial_edge.results import Step
from spatial_edge.service.diagnosis import recording_problems


def add_offline_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--array", metavar="A", help="a preset, or a YAML, ODAS .cfg or Acoular .xml file"
    )
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="a daemon's config, for its array, rotation, models, labels, zones and taught sounds",
    )
    add_model_options(parser)


class Offline:
    """The array, models and rules that the options name, loaded once for any number of files."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.config = config = with_options(load_config(args.config), args)
        if not config.array:
            raise UserError("Name the array with --array. `spatial-edge arrays` lists the presets.")
        self.spec = load_array(config.array)
        # What a node was taught counts only with its config, so plain runs agree on any machine.
        self.factory = PipelineFactory(config, self.spec, taught=args.config is not None)

    def steps(
        self,
        recording: Recording,
        pipeline: Pipeline,
        tap: Callable[[np.ndarray], None] | None = None,
    ) -> Iterator[Step]:
        """If the file breaks off, its open events still end before the error is raised.

        `tap` is given the samples just before the pipeline is.
        """
        playback, mics = bool(self.spec.playback_channels), len(pipeline.array)
        chunks = recording.chunks(playback)
        if sys.stderr.isatty():
            chunks = _with_progress(chunks, recording)
        try:
            for chunk in chunks:
                if tap:
                    tap(chunk)
                yield from pipeline.process(chunk[:, :mics], chunk[:, -1] if playback else None)
        except (UserError, KeyboardInterrupt):
            yield from pipeline.finish()
            raise
        yield from pipeline.finish()
        for problem in recording_problems(pipeline.mics, self.spec):
            print(f"{recording.path}: {problem}", file=sys.stderr)


def _with_progress(chunks: Iterator[np.ndarray], recording: Recording) -> Iterator[np.ndarray]:
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {n:.0f}/{total:.0f} s, {remaining} left"
    seconds = max(recording.samples, 1) / RATE
    with tqdm(desc=recording.path.name, total=seconds, bar_format=layout, leave=False) as bar:
        for chunk in chunks:
            yield chunk
            bar.update(min(len(chunk) / RATE, seconds - bar.n))


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Names the path when the disk refuses what is written."""
    try:
        yield
    except (OSError, soundfile.LibsndfileError) as error:
        reason = error.strerror if isinstance(error, OSError) else error.error_string.rstrip(".")
        raise UserError(
            f"Cannot write {path}: {reason}. Make room, or give another --out."
        ) from None
