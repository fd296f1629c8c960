"""The locator's task: say where sources sound in simulated scenes, block by block."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from edge_export.models.base import Model
from edge_export.models.locator import Locator
from edge_export.simulate.corpus import read_corpus
from edge_export.simulate.scene import PlacedSound, Scene
from edge_export.simulate.sounds import CorpusSounds, Sounds
from edge_export.training.precision import half_precision
from edge_export.training.replay import Replay
from edge_export.training.scenes import busy_scene, settled_scene
from spatial_edge.arrays.geometry import angles, unit_vectors
from spatial_edge.frontend.field import FrontEnd, SoundField
from spatial_edge.frontend.stft import BLOCK
from spatial_edge.frontend.votes import AZIMUTHS, Votes
from spatial_edge.listening.locate import CENTRES, ELEVATION_UNIT, SECTOR_DEGREES

BATCH_BLOCKS, HELD_BLOCKS = 480, 12_000
SETTLED_ODDS, SETTLING_BLOCKS, NEWCOMERS = 0.3, 48, 2
HOLD, GRACE = 3, 5  # blocks for which a sound must, and may, be reported after it was last heard
MAX_SOURCES = 4
USUAL_SPREAD = 15.0  # degrees of elevation
SPREAD = 7.0  # degrees over which the target falls away outside a source's own sector


class Example(NamedTuple):
    votes: np.ndarray  # (blocks, features, AZIMUTHS)
    context: np.ndarray  # (blocks, 1, figures)
    truth: np.ndarray  # (blocks, MAX_SOURCES, 5): must, may, azimuth, elevation, distance


def hear(scene: Scene) -> tuple[FrontEnd, list[SoundField], np.ndarray, np.ndarray]:
    """A scene through the daemon's own front end: each block's field, votes and context."""
    front = FrontEnd(scene.array)
    votes, fields, inputs = Votes(front.array), [], []
    for first in range(0, len(scene.mixture) - BLOCK + 1, BLOCK):
        fields.append(front.field(front.hear(scene.mixture[first : first + BLOCK].T)))
        features, context = votes(fields[-1])
        inputs.append((features.copy(), context[None].copy()))
    return front, fields, *map(np.stack, zip(*inputs, strict=True))  # type: ignore[return-value]


def apparent_angles(
    scene: Scene, source: PlacedSound, blocks: int
) -> tuple[np.ndarray, np.ndarray]:
    """Azimuth and elevation in each block, as far as the scene's array can know them."""
    placement = source.cue.placement
    azimuths = placement.azimuths((np.arange(blocks) + 0.5) / blocks)
    return angles(scene.array.fold(unit_vectors(azimuths, placement.elevation)))


def _held(flags: np.ndarray, blocks: int) -> np.ndarray:
    return np.convolve(flags, np.ones(blocks))[: len(flags)] > 0


def make_example(scene: Scene) -> Example:
    _, _, votes, context = hear(scene)
    blocks = len(votes)
    truth = np.zeros((blocks, MAX_SOURCES, 5), np.float32)
    truth[..., 4] = 1
    for index, source in enumerate(scene.sources):
        loud, faint = scene.activity(source, BLOCK)
        columns = _held(loud, HOLD), _held(faint, GRACE), *apparent_angles(scene, source, blocks)
        truth[:, index, :4] = np.stack(columns, -1)
        truth[:, index, 4] = source.cue.placement.distance
    return Example(votes.astype(np.float16), context, truth)


def mirrored(example: Example) -> Example:
    """The same scene heard by a mirrored array. Turning it would add nothing."""
    votes = example.votes.take(-np.arange(AZIMUTHS), axis=2)
    return Example(votes, example.context, example.truth * np.array([1, 1, -1, 1, 1], "f"))


def measure(outputs: torch.Tensor, truth: torch.Tensor) -> dict[str, torch.Tensor]:
    """The loss and its parts, for (batch, blocks, sectors, OUTPUTS) against the truth."""
    must, may, azimuth, elevation, distance = truth[:, :, None].unbind(-1)
    offsets = (azimuth - outputs.new_tensor(CENTRES)[:, None] + 180) % 360 - 180
    outside = (offsets.abs() - SECTOR_DEGREES / 2).clamp(0, 6 * SPREAD)
    nearness = torch.exp(-0.5 * (outside / SPREAD) ** 2)
    target, nearest = (must * nearness).max(-1)
    allowed = (may * nearness).amax(-1)

    def of_nearest(values: torch.Tensor) -> torch.Tensor:
        return values.expand_as(offsets).gather(-1, nearest[..., None])[..., 0]

    logit, offset, log_error, lift, log_distance = outputs.unbind(-1)
    # Anything between what must and what may be reported is right.
    goal = torch.sigmoid(logit).detach().clamp(target, torch.maximum(target, allowed))
    presence = functional.binary_cross_entropy_with_logits(logit, goal, 1 + target)
    weight = target * (target > 0.3) * (0.1 + torch.sigmoid(logit).detach())
    weight = weight / (weight.sum() + 1)
    miss = (offset - of_nearest(offsets) / SECTOR_DEGREES).abs()
    log_error = log_error.clamp(-3.5, 3)
    bearing = (weight * (miss * torch.exp(-log_error) + log_error)).sum()
    height = weight * (lift - of_nearest(elevation) / ELEVATION_UNIT).abs()
    # A flat array can hardly tell low elevations apart, and gives the usual one. In a home that
    # lies nearer the horizon than in the scenes, which cover all elevations.
    usual = 0.3 + 2 * torch.exp(-of_nearest(elevation).abs() / USUAL_SPREAD)
    reach = (weight * (log_distance - of_nearest(distance).log()).abs()).sum()
    reported, wanted = logit > 0, target > 0.99
    return {
        "loss": 10 * presence + 0.4 * bearing + (usual * height).sum() + 0.6 * reach,
        "recall": (reported & wanted).sum() / wanted.sum().clamp(min=1),
        "precision": (reported & (allowed > 0.1)).sum() / reported.sum().clamp(min=1),
        "azimuth_deg": (weight * miss).sum() * SECTOR_DEGREES,
        "elevation_deg": height.sum() * ELEVATION_UNIT,
        "distance_log": reach,
    }


def _busy(rng: np.random.Generator, sounds: Sounds) -> list[Example]:
    return [make_example(busy_scene(rng, sounds))]


def _settled(rng: np.random.Generator, sounds: Sounds) -> list[Example]:
    return [make_example(settled_scene(rng, sounds, SETTLING_BLOCKS, NEWCOMERS))]


def _filled(draw: Callable[[], list[Example]], blocks: int) -> list[Example]:
    batch = draw()
    while len(batch) * len(batch[0].votes) < blocks:
        batch += draw()
    return batch


class LocatorTask:
    """A batch holds scenes of one kind, as the two kinds differ in length."""

    learning_rate, weight_decay = 4e-3, 0.02

    def __init__(self, corpus: Path) -> None:
        self.model: Model = Locator()
        self.corpus = corpus
        self.rng = np.random.default_rng()
        sounds = CorpusSounds(read_corpus(corpus, "fit"), varied=True)
        self.busy = Replay(lambda: _busy(self.rng, sounds), capacity=6000, reuse=12)
        self.settled = Replay(lambda: _settled(self.rng, sounds), capacity=1200, reuse=12)

    @cached_property
    def held(self) -> tuple[list[Example], list[Example]]:
        """Busy scenes, and settled ones."""
        rng, sounds = np.random.default_rng(1), CorpusSounds(read_corpus(self.corpus, "held"))
        busy = _filled(lambda: _busy(rng, sounds), HELD_BLOCKS)
        return busy, _filled(lambda: _settled(rng, sounds), HELD_BLOCKS // 2)

    def _measure(self, batch: list[Example], device: torch.device) -> dict[str, torch.Tensor]:
        votes, context, truth = (
            torch.from_numpy(np.stack(part)).to(device).float() for part in zip(*batch, strict=True)
        )
        state = self.model.example_inputs()["state"].to(device).expand(len(batch), -1, -1, -1)
        with half_precision(device):
            outputs = self.model(votes, context, state)[0]
        return measure(outputs.float(), truth)

    def loss(self, device: torch.device) -> torch.Tensor:
        examples = self.settled if self.rng.random() < SETTLED_ODDS else self.busy
        batch = _filled(lambda: examples.draw(self.rng, 1), BATCH_BLOCKS)
        batch[::2] = map(mirrored, batch[::2])
        return self._measure(batch, device)["loss"]

    def validate(self, device: torch.device) -> dict[str, float]:
        busy, settled = (self._measure(batch, device) for batch in self.held)
        figures = {
            name: float(torch.lerp(busy[name], settled[name], SETTLED_ODDS)) for name in busy
        }
        figures["settled_recall"] = float(settled["recall"])
        return {"score": -figures.pop("loss"), **figures}


def make_task(corpus: Path) -> LocatorTask:
    return LocatorTask(corpus)
