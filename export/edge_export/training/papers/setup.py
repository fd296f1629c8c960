"""What a user chose for one of the papers' networks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from edge_export.models.tied import Design, changed


@dataclass(frozen=True)
class Setup:
    corpus: Path
    array: str | None = None
    size: str = "small"
    set: Mapping[str, str] = field(default_factory=dict)
    batch: int | None = None
    format: str | None = None
    split: str | None = None
    words: Path | None = None

    def design(self, small: Design, paper: Design) -> Design:
        return changed(paper if self.size == "paper" else small, self.set)
