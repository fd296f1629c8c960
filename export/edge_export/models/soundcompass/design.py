"""SoundCompass's sizes and ablations. docs/papers.md explains each."""

from typing import Annotated, Literal

import msgspec

from edge_export.models.tied import Count, Share, Width


class Design(msgspec.Struct, frozen=True):
    pairs: bool = True
    clue: Literal["harmonics", "cyclic"] = "harmonics"
    subbands: bool = True
    activity: bool = False
    refine: Annotated[int, msgspec.Meta(ge=0, le=4)] = 0
    masks: bool = True
    frames: Annotated[int, msgspec.Meta(ge=64, le=1024, multiple_of=4)] = 96
    bin_width: Width = 16
    fold: Literal[1, 2, 4, 8, 16] = 8
    width: Width = 32
    blocks: Count = 2
    heads: Count = 1
    head_width: Width = 32
    expansion: Count = 1
    dropout: Share = 0.0

    def __post_init__(self) -> None:
        if self.refine and not self.activity:
            raise ValueError("`refine` needs `activity=true`")
        if self.width % self.heads:
            raise ValueError("`heads` must divide `width`")


PAPER = Design(
    masks=False,
    frames=252,
    bin_width=64,
    fold=1,
    width=64,
    blocks=6,
    heads=4,
    head_width=64,
    expansion=4,
    dropout=0.1,
)
