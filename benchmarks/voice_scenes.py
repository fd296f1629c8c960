"""Long scenes in which people speak up in a room, for the benchmarks of live audio."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from edge_export.simulate.arrays import random_build
from edge_export.simulate.corpus import Clip
from edge_export.simulate.loudspeaker import through_loudspeaker
from edge_export.simulate.room import Room, random_room
from edge_export.simulate.scene import Cue, Placement, frame_power, render
from spatial_edge.arrays.geometry import angles, wrap
from spatial_edge.arrays.presets import load_array
from spatial_edge.frontend.stft import HOP, RATE
from spatial_edge.inference.network import Models
from spatial_edge.pipeline.pipeline import Pipeline
from spatial_edge.render.follow import Target
from spatial_edge.render.formats import Mono
from spatial_edge.render.hindsight import Hindsight
from spatial_edge.render.mixer import Mixer
from spatial_edge.render.refine import Refiner
from spatial_edge.results import Step

ARRAY = load_array("respeaker-usb-v2").geometry
SNR_DB = 28.0  # of a talker
APART = 30  # degrees between a talker and the loudspeaker, at the least

T = TypeVar("T")


class Turn(NamedTuple):
    start: int  # samples
    end: int
    azimuth: float
    image: np.ndarray  # the talker alone at the first mic, from start to end


@dataclass
class Home:
    mixture: np.ndarray  # (samples, mics)
    turns: list[Turn]
    loudspeaker: float  # its azimuth
    playback: np.ndarray | None = None

    def steps(self, models: Models, bearings: Sequence[float] = ()) -> list[Step]:
        """Each bearing is steered at from the start, under the id of its `Target`."""
        pipeline = Pipeline(ARRAY, models)
        for azimuth in bearings:
            pipeline.steer(f"bearing:{azimuth:g}", azimuth)
        steps = pipeline.process(self.mixture, self.playback) + pipeline.finish()
        return [replace(step, windows=(), spectra=None) for step in steps]


def cached(path: Path, make: Callable[[], T]) -> T:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def _refined(steps: Iterable[Step], target: Target, direct: bool) -> Iterator[Step]:
    refine = Refiner(direct)
    return (refine(step, target.steered_id) for step in steps)


def _mixed(steps: Iterable[Step], target: Target) -> np.ndarray:
    mixer = Mixer(target, Mono())
    blocks = [block for step in steps for block in mixer.process(step)]
    return np.concatenate([*blocks, *mixer.finish()])[mixer.delay :, 0]


def listened(steps: Iterable[Step], target: Target, direct: bool = False) -> np.ndarray:
    """What `listen` writes, without its delay."""
    return _mixed(_refined(steps, target, direct), target)


def extracted(
    mixture: np.ndarray, steps: Iterable[Step], target: Target, direct: bool = False
) -> np.ndarray:
    """What `extract` writes for a bearing."""
    hindsight = Hindsight(ARRAY, only=str(target))
    hindsight.hear(mixture)
    return _mixed(hindsight(_refined(steps, target, direct)), target)


def trimmed(samples: np.ndarray) -> np.ndarray:
    """From the first loud 16 ms to the last."""
    power = frame_power(samples, HOP)
    loud = np.flatnonzero(power > power.max() / 300)
    return samples[loud[0] * HOP : (loud[-1] + 1) * HOP]


def programme(rng: np.random.Generator, corpus: dict[str, list[Clip]], samples: int) -> np.ndarray:
    """Three parts talk to one of music, without a break."""
    pieces: list[np.ndarray] = []
    while sum(map(len, pieces)) < samples:
        clips = corpus["speech" if rng.random() < 0.75 else "music"]
        piece = trimmed(clips[rng.integers(len(clips))].samples)[: 8 * RATE]
        pieces.append(piece / piece.std())
    return np.concatenate(pieces)[:samples]


def _room(rng: np.random.Generator) -> Room:
    """In one of three, the array stands against a wall."""
    room = random_room(rng, random_build(rng, ARRAY, 0.5), rng.uniform(0.25, 0.7))
    if rng.random() < 1 / 3:
        room.centre[0] = rng.uniform(0.07, 0.2)
    return room


def _spot(rng: np.random.Generator, room: Room, away_from: Placement | None = None) -> Placement:
    """Anywhere from the floor to the ceiling, 1.3 to 3.3 m away."""
    while True:
        offset = rng.uniform(0.3, room.size - 0.3) - room.centre
        distance = float(np.linalg.norm(offset))
        spot = Placement(*map(float, angles(offset / distance)), distance)
        apart = away_from is None or abs(wrap(spot.azimuth - away_from.azimuth)) >= APART
        if apart and 1.3 <= distance <= 3.3 and np.hypot(*offset[:2]) > 1:
            return spot


def home(
    rng: np.random.Generator,
    corpus: dict[str, list[Clip]],
    said: Sequence[np.ndarray],
    lead: float,
    over_db: tuple[float, float] | None,
    own: bool = False,
) -> Home:
    """After `lead` seconds each of `said` comes from a new seat, about 4 s after the one before.

    A programme is `over_db` louder than they are: a television's, or else the device's `own`.
    """
    room, starts = _room(rng), [round(lead * RATE)]
    for speech in said:
        starts.append(starts[-1] + len(speech) + round(rng.uniform(3, 5) * RATE))
    samples, speaker, cues = starts.pop(), _spot(rng, room), []
    for start, speech in zip(starts, said, strict=True):
        dry = np.pad(speech, (start, samples - start - len(speech)))
        level_db = -rng.uniform(*over_db) + np.mean(over_db) if over_db else 0
        cues.append(Cue("speech", dry, _spot(rng, room, speaker), level_db))
    playback = None
    if over_db:
        show = programme(rng, corpus, samples)
        if own:
            speaker = replace(speaker, distance=min(speaker.distance, rng.uniform(0.2, 1.5)))
            playback, show = 0.5 * show / np.abs(show).max(), through_loudspeaker(rng, show)
        cues.append(Cue("programme", show, speaker, np.mean(over_db)))
    scene = render(rng, room, cues, samples, SNR_DB)
    turns = []
    for start, speech, heard in zip(starts, said, scene.sources, strict=False):
        end = start + len(speech)
        turns.append(Turn(start, end, heard.cue.placement.azimuth, heard.image[start:end].copy()))
    return Home(np.ascontiguousarray(scene.mixture), turns, speaker.azimuth, playback)
