"""Decides how far each layer of a network is quantized."""

from collections.abc import Collection, Sequence

import numpy as np

from edge_export.convert.formats import Format
from edge_export.convert.streams import Call, play

FLOAT_SHARE = 0.05  # of the weights: the smallest layers are stems and heads, and the most delicate
AIM_DB = 30.0
CALIBRATION_CALLS, RANKING_CALLS = 150, 60
MOST_RANKED = 60  # layers; trying each of SoundCompass's hundreds would take hours


def _large_layers(sizes: dict[str, int]) -> list[str]:
    names = sorted(sizes, key=sizes.__getitem__)
    shares = np.cumsum([sizes[name] for name in names]) / sum(sizes.values())
    return [name for name, share in zip(names, shares, strict=True) if share > FLOAT_SHARE]


def to_int8(files: Format, content: bytes, method: str, calls: Sequence[Call]) -> bytes:
    """`method` is "dynamic", "static" or "weights".

    Where int8 arithmetic takes the network too far from PyTorch, the layers that do most harm go
    back to float arithmetic. Their weights are still stored in int8, so the file stays as small.
    """
    layers = _large_layers(files.layer_sizes(content))
    if method == "weights":
        return files.quantize(content, layers, (), None)

    def attempt(
        stored: Collection[str], computed: Collection[str], some: Sequence[Call], samples: int
    ) -> tuple[float, bytes]:
        """The agreement over `some` calls, and the file, calibrated on `samples` of them."""
        spread = [call.inputs for call in some[:: len(some) // samples + 1]]
        trial = files.quantize(content, stored, computed, spread if method == "static" else None)
        return play(files.load(trial), some).agreement_db, trial

    def harm(layer: str) -> float:
        return -attempt((), [layer], calls[:RANKING_CALLS], RANKING_CALLS // 4)[0]

    reached, result = attempt(layers, layers, calls, CALIBRATION_CALLS)
    if reached < AIM_DB and len(layers) > MOST_RANKED:
        return files.quantize(content, layers, (), None)
    computed = sorted(layers, key=harm) if reached < AIM_DB else layers
    while reached < AIM_DB and len(computed) > 1:
        computed = computed[: len(computed) * 2 // 3]
        reached, result = attempt(layers, computed, calls, CALIBRATION_CALLS)
    return result
