"""The extractor's task: give each source as the first mic hears it, and silence otherwise."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from edge_export.models.base import EagerNetwork, Model
from edge_export.models.checkpoint import load_checkpoint, shipped
from edge_export.models.extractor import Extractor
from edge_export.simulate.corpus import read_corpus
from edge_export.simulate.sounds import CorpusSounds, Sounds
from edge_export.training.extractor_examples import Aim, Example, aims, record
from edge_export.training.precision import half_precision
from edge_export.training.replay import Replay
from edge_export.training.scenes import busy_scene, settled_scene

BATCH_BLOCKS = 320  # examples of like length are batched up to this many blocks in all
DRAWN = 48  # examples at a time, to find those of like length among
IN_STEP, HELD_RECORDS = 24, 16
ENOUGH = 10**-2.8  # errors under this share of the source, or leaks of the mixture, hardly count
PRESENT = 0.01  # a source with less than this share of the mixture is only a tail
TONE_BANDS = 16
FAINT = 1e-5  # of a bin's mean power in the mixture, under which its level does not matter
LEFT_OVER = 0.7  # the weight of a magnitude that is too large, beside one that is too small
SETTLED_ODDS = 0.3  # each such scene costs about three busy ones
SETTLING_BLOCKS = 100, 320  # 6 to 20 s, in which the noise floor and the beams adapt


def _db(ratio: torch.Tensor) -> torch.Tensor:
    return 10 * torch.log10(ratio)


def _detail(estimate: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """(batch,) SNR of compressed magnitudes. Recognisers hear faint bins, which plain SNR does not.

    Speech that is lost costs them more than noise that is left (Wang et al., VoiceFilter-Lite).
    """
    given, wanted = ((x.square().sum(2) + FAINT).sqrt().sqrt() for x in (estimate, target))
    error = functional.leaky_relu(wanted - given, LEFT_OVER).square().sum((1, 2))
    return -_db(error / ((wanted - FAINT**0.25).square().sum((1, 2)) + 1e-3) + ENOUGH)


def measure(
    weights: torch.Tensor, candidates: torch.Tensor, target: torch.Tensor, silent: torch.Tensor
) -> dict[str, torch.Tensor]:
    """The loss and figures for each example. Shapes are an `Example`'s, after a batch axis."""

    def energy(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        """(batch, blocks, TONE_BANDS) inner products."""
        return (first * second).unflatten(-1, (TONE_BANDS, -1)).sum(-1).sum(2)

    def scale_invariant(own: torch.Tensor, shared: torch.Tensor) -> torch.Tensor:
        explained = shared.sum((1, 2)) ** 2 / (own.sum((1, 2)) * total + 1e-6)
        return _db((explained + 1e-3) / (1 - explained + ENOUGH))

    estimate = (weights.transpose(2, 3).contiguous()[:, :, None] * candidates).sum(3)
    mixture = candidates[:, :, :, 0]
    given, agreed = energy(estimate, estimate), energy(estimate, target)
    wanted, mixed = energy(target, target), energy(mixture, mixture)
    total = wanted.sum((1, 2)) + 1e-3
    error = (given - 2 * agreed + wanted).sum(1).clamp(min=0)
    snr = -_db(error.sum(1) / total + ENOUGH)
    si_sdr = scale_invariant(given, agreed)
    # Plain SNR hears little but the bass; listeners and the tagger need the treble too.
    tilt = (mixed.sum(1) + 1e-3) ** -0.7
    toned = -_db((error * tilt).sum(1) / ((wanted.sum(1) * tilt).sum(1) + 1e-6) + ENOUGH)
    gain = (agreed.sum((1, 2)) / total).clamp(min=0)
    level = 2 * _db(gain + 0.05 * (1 - gain).clamp(min=0)).abs()
    leak = _db((given.sum(2) * silent).sum(1) / ((mixed.sum(2) * silent).sum(1) + 1e-3) + ENOUGH)
    present = total > PRESENT * mixed.sum((1, 2))
    detail = _detail(estimate, target)
    fidelity = 0.3 * snr + 0.35 * si_sdr + 0.1 * toned + 0.4 * detail - 0.18 * level
    quiet = silent.sum(1) / (mixed.sum(2) > 0).sum(1).clamp(min=1)
    before = scale_invariant(mixed, energy(mixture, target))
    return {
        "loss": torch.where(present, 0.15 * quiet.sqrt() * leak - fidelity, 0.35 * leak),
        "gain_db": (si_sdr - before)[present & (before < 10)],
        "clear_db": si_sdr[present & (before >= 15)],
        "detail_db": detail[present],
        "level_db": level[present & (before < 10)],
        "leak_db": leak[present & (quiet > 0.25)],
        "empty_db": leak[~present],
    }


def _batches(examples: list[Example]) -> list[list[Example]]:
    batches: list[list[Example]] = []
    for example in sorted(examples, key=lambda example: -len(example.silent)):
        if not batches or (len(batches[-1]) + 0.5) * len(batches[-1][0].silent) > BATCH_BLOCKS:
            batches.append([])
        batches[-1].append(example)
    return batches


class ExtractorTask:
    learning_rate, weight_decay = 3e-3, 0.02

    def __init__(self, corpus: Path, locator: Path) -> None:
        self.extractor = Extractor()
        self.model: Model = self.extractor
        self.corpus = corpus
        self.locator = EagerNetwork(load_checkpoint(locator))
        self.rng = np.random.default_rng()
        sounds = CorpusSounds(read_corpus(corpus, "fit"), varied=True)
        self.examples = Replay(lambda: self._record(self.rng, sounds), capacity=2500, reuse=9)
        self.waiting: list[list[Example]] = []

    def _record(self, rng: np.random.Generator, sounds: Sounds) -> list[Example]:
        batch: list[Aim] = []
        while len(batch) < IN_STEP:
            if rng.random() < SETTLED_ODDS:
                scene = settled_scene(rng, sounds, int(rng.integers(*SETTLING_BLOCKS)))
            else:
                scene = busy_scene(rng, sounds)
            batch += aims(rng, scene, self.locator)
        return record(batch, self.extractor)

    @cached_property
    def held_sounds(self) -> Sounds:
        return CorpusSounds(read_corpus(self.corpus, "held"))

    def _measure(self, batch: list[Example], device: torch.device) -> dict[str, torch.Tensor]:
        features, context, *truth = (
            pad_sequence(list(map(torch.from_numpy, part)), batch_first=True).to(device)
            for part in zip(*batch, strict=True)
        )
        state = self.model.example_inputs()["state"].to(device).expand(len(batch), -1, -1, -1)
        with half_precision(device):
            weights = self.extractor.stream(features.float(), context, state)[0]
        return measure(weights.float(), *(part.float() for part in truth))

    def loss(self, device: torch.device) -> torch.Tensor:
        if not self.waiting:
            self.waiting = _batches(self.examples.draw(self.rng, DRAWN))
        batch = self.waiting.pop(self.rng.integers(len(self.waiting)))
        return self._measure(batch, device)["loss"].mean()

    def validate(self, device: torch.device) -> dict[str, float]:
        rng = np.random.default_rng(1)
        held = [one for _ in range(HELD_RECORDS) for one in self._record(rng, self.held_sounds)]
        parts = [self._measure(batch, device) for batch in _batches(held)]
        figures = {name: float(torch.cat([p[name] for p in parts]).mean()) for name in parts[0]}
        return {"score": -figures.pop("loss"), **figures}


def make_task(corpus: Path, locator: Path | None = None) -> ExtractorTask:
    """`locator` is the checkpoint that gives the clues; by default the shipped one."""
    return ExtractorTask(corpus, locator or shipped("locator"))
