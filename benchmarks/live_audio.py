"""What live audio is worth to a speech recogniser, and how far behind a label must run.

    python -m benchmarks.live_audio --corpus DIR [--scenes 30] [--cache FILE]

Two talkers speak at once, equally loud, in a simulated room with a ReSpeaker USB. whisper-base
transcribes the first mic, and what `listen` and `extract` give for each talker's azimuth, whole
and direct. Its transcript of the dry clip is the reference. It needs the `transformers` package.
"""

import argparse
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

from benchmarks.voice_scenes import ARRAY, extracted, listened
from edge_export.simulate.arrays import random_build
from edge_export.simulate.corpus import Clip, read_corpus
from edge_export.simulate.room import random_room
from edge_export.simulate.scene import Cue, Scene, frame_power, place, render
from spatial_edge.frontend.stft import HOP, RATE
from spatial_edge.inference.bundle import load_bundle
from spatial_edge.pipeline.pipeline import Pipeline
from spatial_edge.render.direct import DirectSound
from spatial_edge.render.follow import Target

MODEL = "openai/whisper-base"
SHORTEST, LONGEST, LEAD = 4 * RATE, 8 * RATE, RATE
SNR_DB = 25.0


class Whisper:
    """Remembers its transcripts, so that a second run pays only for the audio that changed."""

    def __init__(self, cache: Path | None) -> None:
        self._cache = cache
        self._known = json.loads(cache.read_text()) if cache and cache.exists() else {}
        logging.set_verbosity_error()
        self._processor = WhisperProcessor.from_pretrained(MODEL)
        self._model = WhisperForConditionalGeneration.from_pretrained(MODEL).eval()

    def words(self, samples: np.ndarray) -> list[str]:
        key = hashlib.sha256(samples.tobytes()).hexdigest()
        if key not in self._known:
            levelled = 0.5 * samples / max(np.abs(samples).max(), 1e-9)
            inputs = self._processor(levelled, sampling_rate=RATE, return_tensors="pt")
            with torch.inference_mode():
                tokens = self._model.generate(
                    inputs.input_features, language="en", task="transcribe", max_new_tokens=64
                )
            self._known[key] = self._processor.batch_decode(tokens, skip_special_tokens=True)[0]
            if self._cache:
                self._cache.write_text(json.dumps(self._known))
        return re.findall(r"[a-z0-9']+", self._known[key].lower())


def word_errors(reference: Sequence[str], heard: Sequence[str]) -> int:
    """The edit distance, but no more than the reference's length: a runaway counts as all wrong."""
    row = list(range(len(heard) + 1))
    for index, word in enumerate(reference, 1):
        above, row = row, [index]
        for column, other in enumerate(heard):
            row.append(min(above[column] + (word != other), above[column + 1] + 1, row[-1] + 1))
    return min(row[-1], len(reference))


def scenes(clips: list[Clip], count: int, talkers: int) -> Iterator[Scene]:
    rng = np.random.default_rng(talkers)
    speakers = list({clip.group: clip for clip in clips if len(clip.samples) >= SHORTEST}.values())
    for _ in range(count):
        room = random_room(rng, random_build(rng, ARRAY, 0.5), rng.uniform(0.25, 0.6))
        cues: list[Cue] = []
        for index in rng.choice(len(speakers), talkers, replace=False):
            speech = speakers[index].samples[:LONGEST]
            dry = np.pad(speech, (LEAD, LONGEST + RATE - len(speech)))
            cues.append(Cue("speech", dry, place(rng, room, [cue.placement for cue in cues])))
        yield render(rng, room, cues, len(cues[0].dry), SNR_DB)


def recognition(clips: list[Clip], args: argparse.Namespace) -> None:
    whisper, models = Whisper(args.cache), load_bundle(args.models)
    words, errors = 0, Counter[str]()
    for scene in scenes(clips, args.scenes, talkers=2):
        pipeline = Pipeline(ARRAY, models)
        targets = [Target("bearing", "", heard.cue.placement.azimuth) for heard in scene.sources]
        for target in targets:
            pipeline.steer(str(target), target.azimuth)
        steps = pipeline.process(scene.mixture) + pipeline.finish()
        direct = list(map(DirectSound(), steps))
        mixed = whisper.words(scene.mixture[:, 0].copy())
        for heard, target in zip(scene.sources, targets, strict=True):
            reference = whisper.words(heard.cue.dry)
            words += len(reference)
            errors["first mic"] += word_errors(reference, mixed)
            for part, own in ("whole", steps), ("direct", direct):
                streams = listened(own, target), extracted(scene.mixture, own, target)
                for name, stream in zip(("listen", "extract"), streams, strict=True):
                    errors[f"{name}, {part}"] += word_errors(reference, whisper.words(stream))
    print(f"word error over {words} words of {2 * args.scenes} talkers")
    for name, count in errors.items():
        print(f"  {name:18}{count / words:6.1%}")


def onsets(clips: list[Clip], args: argparse.Namespace) -> None:
    """A start is kept if the stream has begun by the end of its first loud 16 ms."""
    models, kept = load_bundle(args.models), {Target("talker"): 0, Target("label", "speech"): 0}
    for scene in scenes(clips, 4 * args.scenes, talkers=1):
        power = frame_power(scene.sources[0].cue.dry, HOP)
        onset = (int(np.argmax(power > power.max() / 100)) + 1) * HOP
        steps = Pipeline(ARRAY, models).process(scene.mixture[: onset + 2 * RATE])
        for target in kept:
            kept[target] += bool(listened(steps, target)[:onset].any())
    for target, count in kept.items():
        print(f"following {target}: {count} of {4 * args.scenes} lone talkers keep their start")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--part", default="dev", choices=("held", "dev"))
    parser.add_argument("--scenes", type=int, default=30)
    parser.add_argument("--models", type=Path, help="a bundle (default: the shipped one)")
    parser.add_argument("--cache", type=Path, help="a file that keeps transcripts between runs")
    parser.add_argument("--only", choices=("onsets", "recognition"))
    args = parser.parse_args()
    clips = read_corpus(args.corpus, args.part)["speech"]
    for measure in (onsets, recognition):
        if args.only in (None, measure.__name__):
            measure(clips, args)


if __name__ == "__main__":
    main()
