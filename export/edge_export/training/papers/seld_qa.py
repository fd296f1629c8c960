"""SELD-QA's task: answer questions about a clip, with no labels but those answers."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch.nn import functional

from edge_export.models.base import Model
from edge_export.models.seld_qa import BLOCKS, FIRST_WORD, PADDING, PAPER, UNKNOWN, Design, SeldQa
from edge_export.models.tied import tie_to
from edge_export.questions.answering import answer_of, outputs_for
from edge_export.questions.scores import QuestionScores
from edge_export.questions.sets import CLIP_FRAMES, Question, clip_questions
from edge_export.questions.words import Vocabulary, asked_words, read_vectors
from edge_export.training.papers.clips import Labelled, open_clips
from edge_export.training.papers.setup import Setup
from edge_export.training.precision import half_precision, halved
from edge_export.training.replay import Replay

BATCH, HELD_CLIPS = 8, 120
MARGIN = 0.3
# The types of the questions drawn for a clip in each step. Of type 1, one has the answer yes.
DRAWN = (1, 1, 2, 3, 3, 4, 4, 5)
FORGOTTEN = 0.03  # the share of words hidden, so that an unknown one does no harm


class Example(NamedTuple):
    maps: np.ndarray
    questions: list[Question]


def ordering_loss(scores: torch.Tensor, ideal: torch.Tensor) -> torch.Tensor:
    """Pairwise ranking and L1, for (..., classes). `ideal` is higher for earlier, 0 if absent."""
    before = ideal[..., :, None] > ideal[..., None, :]
    short = (MARGIN - scores[..., :, None] + scores[..., None, :]).relu()
    ranking = scores.new_zeros(scores.shape[:-1])
    # Pairs of present classes are few, and would drown among the others.
    for pairs in (before & (ideal[..., None, :] > 0), before & (ideal[..., None, :] == 0)):
        ranking = ranking + (short * pairs).sum((-2, -1)) / pairs.sum((-2, -1)).clamp(min=1)
    return ranking + (scores - ideal).abs().mean(-1)


def answer_loss(outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    classes = (outputs.shape[-1] - 2) // 3
    (logits, *scores), (flags, *ideals) = (
        both.split([2 + classes, classes, classes], -1) for both in (outputs, wanted)
    )
    named = functional.binary_cross_entropy_with_logits(logits, flags, reduction="none").sum(-1)
    return (named + sum(map(ordering_loss, scores, ideals))).mean()


class SeldQaTask:
    learning_rate, weight_decay = 2e-3, 0.05

    def __init__(self, setup: Setup) -> None:
        design, self.clips = setup.design(Design(), PAPER), open_clips(setup)
        words, vectors = asked_words(self.clips.classes), None
        if setup.words:
            words, vectors = read_vectors(setup.words, words)
            design = msgspec.structs.replace(design, word_width=vectors.shape[1])
        tie = tie_to(self.clips.array, labels=self.clips.classes, words=tuple(words))
        self.qa = SeldQa(tie, design)
        if vectors is not None:
            table = self.qa.vectors.weight.requires_grad_(False)
            table[UNKNOWN], table[FIRST_WORD:] = 0, torch.from_numpy(vectors / vectors.std())
        self.model: Model = self.qa
        self.vocabulary = Vocabulary(words)
        self.batch = setup.batch or BATCH
        self.rng = np.random.default_rng()
        self.examples = Replay(self._draw, capacity=2500, reuse=8)

    def _example(self, clip: Labelled) -> Example:
        maps = halved(self.qa.maps.of_samples(clip.samples, BLOCKS))
        return Example(maps, clip_questions(clip.rows, self.clips.classes))

    def _draw(self) -> list[Example]:
        return list(map(self._example, self.clips.draw(self.rng, CLIP_FRAMES)))

    @cached_property
    def held(self) -> list[Example]:
        return list(map(self._example, self.clips.held(CLIP_FRAMES, HELD_CLIPS)))

    def _some(self, questions: list[Question]) -> list[Question]:
        choices = [[one for one in questions if one.type == kind] for kind in DRAWN]
        choices[0] = [one for one in choices[0] if one.answer] or choices[0]
        return [some[self.rng.integers(len(some))] for some in choices]

    def _ids(self, rng: np.random.Generator, questions: Sequence[Question]) -> np.ndarray:
        texts = (one.phrasings[rng.integers(len(one.phrasings))] for one in questions)
        return np.stack(list(map(self.vocabulary.ids, texts)))

    def _outputs(self, batch: Sequence[Example], ids: np.ndarray, to: torch.device) -> torch.Tensor:
        maps = torch.from_numpy(np.stack([example.maps for example in batch])).to(to).float()
        longest = (ids != PADDING).sum(-1).max()
        with half_precision(to):
            return self.model(maps, torch.from_numpy(ids[..., :longest]).to(to))[0].float()

    def loss(self, device: torch.device) -> torch.Tensor:
        batch = self.examples.draw(self.rng, self.batch)
        asked = [self._some(example.questions) for example in batch]
        ids = np.stack([self._ids(self.rng, some) for some in asked])
        ids[(ids != PADDING) & (self.rng.random(ids.shape) < FORGOTTEN)] = UNKNOWN
        wanted = np.array(
            [[outputs_for(one, self.clips.classes) for one in some] for some in asked]
        )
        return answer_loss(self._outputs(batch, ids, device), torch.from_numpy(wanted).to(device))

    def validate(self, device: torch.device) -> dict[str, float]:
        rng, scores = np.random.default_rng(1), QuestionScores()
        for example in self.held:
            outputs = self._outputs([example], self._ids(rng, example.questions)[None], device)
            for question, given in zip(example.questions, outputs[0].cpu().numpy(), strict=True):
                scores.add(question, answer_of(given, self.clips.classes))
        figures = scores.figures()
        main = {name: figures[name] for name in ("F1", "spatial MRR", "temporal MRR")}
        return {"score": float(np.nansum(list(main.values()))) / len(main), **main}


make_task = SeldQaTask
