"""Pulls one direction or one kind of sound out of a recording, aligned with it, at 16 kHz."""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from spatial_edge.capture.recording import Recording
from spatial_edge.cli.offline import Offline, add_offline_options, writing_to
from spatial_edge.cli.render_options import add_render_options, renderer_from
from spatial_edge.errors import UserError
from spatial_edge.frontend.stft import RATE
from spatial_edge.render.follow import Target, parse_target
from spatial_edge.render.formats import Renderer
from spatial_edge.render.hindsight import Hindsight
from spatial_edge.render.mixer import render_aligned
from spatial_edge.render.refine import Refiner

WAV_BYTES = 2**32 - 2**16  # past this, a WAV file has to be RF64
FLAC_CHANNELS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="WAV or FLAC")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".wav or .flac")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--azimuth", type=float, metavar="D", help="degrees, positive to the left")
    what.add_argument("--label", metavar="L", help="every sound with this label")
    what.add_argument("--all", action="store_true", help="every sound, without the room's noise")
    parser.add_argument(
        "--elevation",
        type=float,
        metavar="D",
        help="degrees up; without it, the bearing locks on to a source near --azimuth",
    )
    add_render_options(parser)
    parser.add_argument(
        "--part",
        choices=("whole", "direct", "reverberant"),
        help="the sound with the room's echoes (whole, the default), with less of them, or "
        "with a SoundCompass bundle the echoes alone",
    )
    compass = parser.add_argument_group("with a SoundCompass bundle")
    compass.add_argument(
        "--every-mic", action="store_true", help="with --azimuth: a channel for each mic"
    )
    add_offline_options(parser)


def _target(args: argparse.Namespace, offline: Offline, channels: int) -> Target:
    if args.azimuth is not None:
        if offline.spec.geometry.shape == "point":
            raise UserError("One mic cannot tell directions apart. Use --label.")
        angles = [angle for angle in (args.azimuth, args.elevation) if angle is not None]
        return parse_target("bearing:" + ",".join(map(str, angles)), (), ())
    if args.elevation is not None:
        raise UserError("--elevation goes with --azimuth. Give both.")
    if args.label is not None:
        return parse_target(f"label:{args.label}", (), offline.factory.event_labels)
    if args.all or channels > 1:
        return Target("all")
    raise UserError("Say what to extract: --azimuth, --label or --all.")


def _check_compass_options(args: argparse.Namespace, offline: Offline) -> None:
    needs_compass = args.part == "reverberant" or args.every_mic
    if needs_compass and "soundcompass" not in offline.factory.models.tied:
        raise UserError(
            "--part reverberant and --every-mic need SoundCompass. Name its bundle with --models."
        )
    if args.every_mic and (args.azimuth is None or args.format or args.sofa):
        raise UserError("--every-mic goes with --azimuth, and without --format or --sofa.")


def _blocks(
    args: argparse.Namespace,
    offline: Offline,
    recording: Recording,
    target: Target,
    renderer: Renderer,
) -> Iterator[np.ndarray]:
    pipeline, bearings = offline.factory.pipeline(), {}
    if target.kind == "bearing":
        bearings[str(target)] = target.azimuth, target.elevation
        pipeline.steer(str(target), target.azimuth, target.elevation)
        pipeline.max_extracted = 0  # nobody hears the events' own audio
    if not (tied := offline.factory.models.tied.get("soundcompass")):
        only, refine = target.steered_id, Refiner(args.part == "direct")
        hindsight = Hindsight(pipeline.array, only)
        heard = (refine(step, only) for step in offline.steps(recording, pipeline, hindsight.hear))
        yield from render_aligned(hindsight(heard), target, renderer, recording.samples)
        return
    from spatial_edge.papers.soundcompass import SoundCompassExtractor, revoiced

    with Recording(args.file, offline.spec) as again:  # it reads ahead of the pipeline
        compass = SoundCompassExtractor(tied, pipeline.array, again.chunks(), args.part or "whole")
        steps = offline.steps(recording, pipeline)
        steps = revoiced(compass, steps, bearings, slice(None) if args.every_mic else 0)
        if args.every_mic:
            yield from (piece.samples for step in steps for piece in step.audio)
        else:
            yield from render_aligned(steps, target, renderer, recording.samples)


def run(args: argparse.Namespace) -> int:
    kind = args.out.suffix[1:].upper()
    if kind not in ("WAV", "FLAC"):
        raise UserError(f"{args.out} has to end in .wav or .flac.")
    offline, renderer = Offline(args), renderer_from(args)
    _check_compass_options(args, offline)
    target = _target(args, offline, renderer.channels)
    channels = len(offline.spec.geometry) if args.every_mic else renderer.channels
    if kind == "FLAC" and channels > FLAC_CHANNELS:
        raise UserError(f"FLAC holds {FLAC_CHANNELS} channels at most. End --out in .wav.")
    with Recording(args.file, offline.spec) as recording, writing_to(args.out):
        if args.out.exists() and args.out.samefile(args.file):
            raise UserError(f"{args.out} is the recording itself. Give another --out.")
        if kind == "WAV" and 3 * channels * recording.samples > WAV_BYTES:
            kind = "RF64"
        args.out.parent.mkdir(parents=True, exist_ok=True)
        heard = False
        # Written aside, so that a failure leaves an earlier result whole.
        with TemporaryDirectory(dir=args.out.parent) as aside:
            partial = Path(aside) / args.out.name
            name = os.fsencode(partial)  # it need not be UTF-8
            with soundfile.SoundFile(name, "w", RATE, channels, "PCM_24", format=kind) as file:
                for block in _blocks(args, offline, recording, target, renderer):
                    file.write(block)
                    heard = heard or bool(block.any())
            partial.replace(args.out)
    if not heard:
        print(f"Nothing in {args.file} fits {target}, so {args.out} is silent.", file=sys.stderr)
    return 0
