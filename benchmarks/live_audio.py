"""What live audio is worth to a speech recogniser, and how far behind a label must run.

    python -m benchmarks.live_audio --corpus DIR [--scenes 30] [--cache FILE]

Two talkers speak at once, equally loud, in a simulated room with a ReSpeaker USB. whisper-base
transcribes the first mic, and what `listen` and `extract` give for each talker's azimuth, whole
and direct. Its transcript of the dry clip is the reference. It needs the `transformers` package.

With `--only television`, people speak in turn under a programme that is 0 to 6 dB louder.
"""

import argparse
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

from benchmarks.voice_scenes import ARRAY, Home, Turn, extracted, home, listened, trimmed
from edge_export.simulate.arrays import random_build
from edge_export.simulate.corpus import Clip, read_corpus
from edge_export.simulate.room import random_room
from edge_export.simulate.scene import Cue, Scene, frame_power, place, render
from spatial_edge.frontend.stft import HOP, RATE
from spatial_edge.inference.bundle import load_bundle
from spatial_edge.pipeline.pipeline import Pipeline
from spatial_edge.render.follow import Target

MODEL = "openai/whisper-base"
SHORTEST, LONGEST, LEAD = 4 * RATE, 8 * RATE, RATE
SNR_DB = 25.0

Corpus = dict[str, list[Clip]]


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


def _transcribe(homes: Iterable[tuple[Home, list[np.ndarray]]], args: argparse.Namespace) -> None:
    """Takes each scene with what was said in each of its turns."""
    whisper, models = Whisper(args.cache), load_bundle(args.models)
    words, talkers, errors = 0, 0, Counter[str]()
    for scene, said in homes:
        steps = scene.steps(models, [turn.azimuth for turn in scene.turns])
        for turn, dry in zip(scene.turns, said, strict=True):
            streams = {"first mic": scene.mixture[:, 0].copy()}
            for part in "whole", "direct":
                choice = steps, Target("bearing", "", turn.azimuth), part == "direct"
                streams[f"listen, {part}"] = listened(*choice)
                streams[f"extract, {part}"] = extracted(scene.mixture, *choice)
            reference = whisper.words(dry)
            words, talkers = words + len(reference), talkers + 1
            for name, stream in streams.items():
                errors[name] += word_errors(reference, whisper.words(stream[turn.start : turn.end]))
    print(f"word error over {words} words of {talkers} talkers")
    for name, count in errors.items():
        print(f"  {name:18}{count / words:6.1%}")


def recognition(corpus: Corpus, args: argparse.Namespace) -> None:
    def as_home(scene: Scene) -> tuple[Home, list[np.ndarray]]:
        cues = [heard.cue for heard in scene.sources]
        turns = [Turn(0, len(cue.dry), cue.placement.azimuth, cue.dry) for cue in cues]
        return Home(scene.mixture, turns, 0), [cue.dry for cue in cues]

    _transcribe(map(as_home, scenes(corpus["speech"], args.scenes, talkers=2)), args)


def television(corpus: Corpus, args: argparse.Namespace) -> None:
    rng = np.random.default_rng(4)
    clips = [said for clip in corpus["speech"] if len(said := trimmed(clip.samples)) > SHORTEST]
    picks = (rng.choice(len(clips), 2, replace=False) for _ in range(args.scenes))
    talks = ([clips[index][: 6 * RATE] for index in pick] for pick in picks)
    _transcribe(((home(rng, corpus, said, 14, (0, 6)), said) for said in talks), args)


def onsets(corpus: Corpus, args: argparse.Namespace) -> None:
    """A start is kept if the stream has begun by the end of its first loud 16 ms."""
    models, kept = load_bundle(args.models), {Target("talker"): 0, Target("label", "speech"): 0}
    for scene in scenes(corpus["speech"], 4 * args.scenes, talkers=1):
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
    parser.add_argument("--only", choices=("onsets", "recognition", "television"))
    args = parser.parse_args()
    corpus = read_corpus(args.corpus, args.part)
    for measure in (onsets, recognition, television):
        if args.only in (None, measure.__name__):
            measure(corpus, args)


if __name__ == "__main__":
    main()
