"""How a quiet talker comes through once a programme has been on for half a minute.

    python -m benchmarks.newcomers --corpus DIR [--part held|dev] [--rooms 20]

In each room, three people in turn say up to 3 s of a clip, 3 dB under the programme. Each one's
bearing is steered at from the start, as by `listen --azimuth` and `extract --azimuth`.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.voice_scenes import extracted, home, listened, trimmed
from edge_export.evaluate.separation import si_snr
from edge_export.simulate.corpus import read_corpus
from spatial_edge.arrays.geometry import wrap
from spatial_edge.frontend.stft import RATE
from spatial_edge.inference.bundle import load_bundle
from spatial_edge.render.follow import Target

TALKERS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--part", default="dev", choices=("held", "dev"))
    parser.add_argument("--rooms", type=int, default=20)
    args = parser.parse_args()
    corpus, models = read_corpus(args.corpus, args.part), load_bundle()
    rng, gains, delays = np.random.default_rng(0), {"listen": [], "extract": []}, []
    clips = [speech for clip in corpus["speech"] if len(speech := trimmed(clip.samples)) > RATE]
    for _ in range(args.rooms):
        said = [clips[index][: 3 * RATE] for index in rng.choice(len(clips), TALKERS)]
        scene = home(rng, corpus, said, 30, (3, 3))
        steps = scene.steps(models, [turn.azimuth for turn in scene.turns])
        starts = [(s.time, e.azimuth) for s in steps for e in s.events if e.phase == "start"]
        for start, end, azimuth, image in scene.turns:
            target, bare = (
                Target("bearing", "", azimuth),
                si_snr(scene.mixture[start:end, 0], image),
            )
            streams = listened(steps, target), extracted(scene.mixture, steps, target)
            for own, stream in zip(gains.values(), streams, strict=True):
                own.append(si_snr(stream[start:end], image) - bare)
            near = (time for time, at in starts if at is not None and abs(wrap(at - azimuth)) < 25)
            waits = (time - start / RATE for time in near if start < time * RATE < end + RATE)
            delays.append(min(waits, default=np.inf))
    for name, own in gains.items():
        print(f"{name}: {sum(gain < 0 for gain in own)} of {len(own)} are worse than the bare mic")
        print(f"  SI-SDR gain: {np.mean(own):.1f} dB, and {min(own):.1f} dB at the least")
    median, late = np.quantile(delays, (0.5, 0.95), method="higher")
    print(f"onset to `start`: median {median:.2f} s, 95th percentile {late:.2f} s")
    print(f"{np.isinf(delays).sum()} raise no event")


if __name__ == "__main__":
    main()
