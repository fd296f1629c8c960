"""The unit of naming: half a second of one source, or of the whole room, with its scores."""

from dataclasses import dataclass, field

import numpy as np

from spatial_edge.frontend.stft import BLOCK_SECONDS, FRAMES

WINDOW_BLOCKS = 8
WINDOW_FRAMES = WINDOW_BLOCKS * FRAMES
WINDOW_SECONDS = WINDOW_BLOCKS * BLOCK_SECONDS


@dataclass(slots=True)
class Window:
    """All windows keep one clock, and do not overlap. None come while there is silence."""

    event: str | None  # the source's event; None for the whole room, as the first mic hears it
    end: float  # seconds into the stream
    azimuth: float | None
    elevation: float | None
    spectra: np.ndarray  # (WINDOW_FRAMES, USED_BINS) complex
    scores: dict[str, float] = field(default_factory=dict)  # from 0 to 1, by label
    embedding: np.ndarray | None = None  # the tagger's summary of the sound, if it has one
    source: str | None = None  # the source's first event: it stays when the sound changes
    energy: float = 0.0  # the sum of the spectra's power
    taught: tuple[str, ...] = ()  # the labels whose scores rest on what the owner taught
    tuned: bool = True  # it was scored by the kind of tagger that the alerts' policies suit
    surest: float = 1.0  # the highest probability that the locator has given its source

    @property
    def start(self) -> float:
        return self.end - WINDOW_SECONDS
