"""Precision, recall and F1 over types 1 to 3, and the modified MRR of types 4 and 5."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from edge_export.questions.sets import Question


def modified_mrr(truth: Sequence[str], predicted: Sequence[str]) -> float:
    """A true class earns 1 / (1 + the places by which it is off), and nothing if it is missing."""
    return fmean(
        1 / (1 + abs(place - predicted.index(name))) if name in predicted else 0.0
        for place, name in enumerate(truth)
    )


class QuestionScores:
    """Counts each class in each answer. A yes is one class; a right no earns nothing."""

    def __init__(self) -> None:
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._ranks: dict[int, list[float]] = defaultdict(list)

    def add(self, question: Question, answer: bool | list[str] | None) -> None:
        """None, a refusal, counts as an empty answer."""
        truth, given = _names(question.answer), _names(answer)
        if question.type > 3:
            self._ranks[question.type] += [modified_mrr(truth, given)] if truth else []
        else:
            right = len(set(truth) & set(given))
            self._counts[question.type].update(right=right, given=len(given), true=len(truth))

    def figures(self) -> dict[str, float]:
        total = sum(self._counts.values(), Counter[str]())
        return {
            "precision": total["right"] / max(total["given"], 1),
            "recall": total["right"] / max(total["true"], 1),
            "F1": _f1(total),
            "spatial MRR": fmean(self._ranks[4] or [math.nan]),
            "temporal MRR": fmean(self._ranks[5] or [math.nan]),
            **{f"F1, type {kind}": _f1(self._counts[kind]) for kind in (1, 2, 3)},
        }


def _names(answer: bool | list[str] | None) -> list[str]:
    return ["yes"] if answer is True else answer or []


def _f1(counts: Counter[str]) -> float:
    return 2 * counts["right"] / max(counts["given"] + counts["true"], 1)
