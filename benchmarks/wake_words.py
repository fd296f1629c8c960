"""How many wake words `listen` brings to openWakeWord, beside the bare mic.

    python -m benchmarks.wake_words --corpus DIR --cache DIR [--part held|dev] [--rooms 10]

In each room, three Piper voices say "hey Jarvis" six times in all, from 1.3 to 3.3 m.

    quiet        with nothing else to hear
    television   under a programme 0 to 6 dB louder, which has been on for half a minute
    playback     under the device's own programme, 20 dB louder, from a loudspeaker that distorts

It needs `piper-tts`, and `openwakeword==0.4.0`, which comes with its models. The cache keeps the
voices, scenes, steps and scores; delete its `*.steps` after changing anything before the mixer.
"""

import argparse
import hashlib
import shelve
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from benchmarks.voice_scenes import Home, cached, home, listened, trimmed
from edge_export.simulate.corpus import read_corpus
from spatial_edge.arrays.geometry import wrap
from spatial_edge.frontend.stft import RATE
from spatial_edge.inference.bundle import load_bundle
from spatial_edge.render.follow import Target
from spatial_edge.render.formats import pcm16
from spatial_edge.results import Step

VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
TAKES, WORDS = 6, 6  # of each voice, and in each room
BEFORE, AFTER = 3 * RATE // 2, 3 * RATE // 4  # samples round a word that the model hears
# The seconds before the first word, how much louder the programme is, and whose it is.
SUITES = {"quiet": (2, None), "television": (30, (0, 6)), "playback": (10, (20, 20), True)}


class WakeWord:
    def __init__(self, scores: shelve.Shelf) -> None:
        self._scores = scores

    @cached_property
    def _model(self) -> Any:
        import openwakeword

        return openwakeword.Model([openwakeword.models["hey_jarvis"]["model_path"]])

    def wakes(self, samples: np.ndarray) -> bool:
        pcm = pcm16(samples)
        if (key := hashlib.sha256(pcm).hexdigest()) not in self._scores:
            embeddings = self._model.preprocessor._get_embeddings(np.frombuffer(pcm, "<i2"))
            (network,) = self._model.models.values()
            (features,) = network.get_inputs()
            self._scores[key] = max(
                network.run(None, {features.name: embeddings[None, end - 16 : end]})[0].item()
                for end in range(16, len(embeddings) + 1)
            )
        return self._scores[key] >= 0.5


def spoken(name: str) -> list[np.ndarray]:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig

    path = f"en/{name.replace('-', '/')}/{name}.onnx"
    voice = PiperVoice.load(
        *(hf_hub_download("rhasspy/piper-voices", path + end) for end in ("", ".json"))
    )
    takes = []
    for pace in np.linspace(1, 1.3, TAKES):
        (said,) = voice.synthesize("Hey Jarvis.", SynthesisConfig(length_scale=pace))
        takes.append(trimmed(soxr.resample(said.audio_float_array, said.sample_rate, RATE)))
    return takes


def homes(args: argparse.Namespace, suite: str) -> Iterator[tuple[Path, Home]]:
    takes = [t for name in VOICES for t in cached(args.cache / name, partial(spoken, name))]
    corpus = read_corpus(args.corpus, args.part)
    for index in range(args.rooms):
        rng = np.random.default_rng([index, *(suite + args.part).encode()])
        said = [takes[take] for take in rng.choice(len(takes), WORDS, replace=False)]
        path = args.cache / f"{args.part}-{suite}-{index}"
        yield path, cached(path, partial(home, rng, corpus, said, *SUITES[suite]))


def stray_events(scene: Home, steps: Sequence[Step], within: float = 25) -> int:
    """Those that are of no talker: at another time, or not `within` so many degrees."""
    return sum(
        not any(
            event.start * RATE < turn.end + RATE // 2
            and event.end * RATE > turn.start
            and abs(wrap((event.azimuth or 0) - turn.azimuth)) <= within
            for turn in scene.turns
        )
        for step in steps
        for event in step.events
        if event.phase == "end"
    )


def measure(args: argparse.Namespace, suite: str, model: WakeWord) -> None:
    models, counts = load_bundle(), Counter()
    for path, scene in homes(args, suite):
        steps = cached(path.with_suffix(".steps"), partial(scene.steps, models))
        streams = {"bare mic": scene.mixture[:, 0], "listen": listened(steps, Target("talker"))}
        streams["--part direct"] = listened(steps, Target("talker"), direct=True)
        for name, stream in streams.items():
            words = (stream[turn.start - BEFORE : turn.end + AFTER] for turn in scene.turns)
            counts[name] += sum(map(model.wakes, words))
        if scene.playback is not None:
            counts["stray events"] += stray_events(scene, steps)
            counts["of those, while nobody talked"] += stray_events(scene, steps, within=180)
    print(f"{suite}, {args.rooms * WORDS} words:", ", ".join(f"{k} {n}" for k, n in counts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--part", default="dev", choices=("held", "dev"))
    parser.add_argument("--rooms", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=SUITES)
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    with shelve.open(str(args.cache / "scores")) as scores:
        for suite in args.only:
            measure(args, suite, WakeWord(scores))


if __name__ == "__main__":
    main()
