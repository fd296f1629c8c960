"""Finds the sources that sound in each block."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from spatial_edge.arrays.geometry import MicArray, wrap
from spatial_edge.frontend.constants import constant
from spatial_edge.frontend.field import SoundField
from spatial_edge.frontend.votes import AZIMUTHS, Votes
from spatial_edge.inference.network import Network, initial_state

SECTORS = AZIMUTHS
SECTOR_DEGREES = 360 / SECTORS
CENTRES = np.arange(SECTORS) * SECTOR_DEGREES
# For each sector the network gives a logit, the source's offset from the centre in sectors, the log
# of that offset's expected error, the elevation in ELEVATION_UNITs and the log of the distance.
OUTPUTS = 5
ELEVATION_UNIT = 30.0
FAINTEST_LOGIT = -1.5
FADING = constant(1.5)  # per block, of a remembered logit: a sure source's echoes get about 0.4 s


class Detection(NamedTuple):
    probability: float
    azimuth: float
    error: float  # expected, of the azimuth, in degrees
    elevation: float
    distance: float


class SpatialSpectrum(NamedTuple):
    """What a detector made of one block."""

    detections: list[Detection]  # likeliest first
    logits: list[float]  # for each sector
    lately: list[float]  # their recent peaks

    def activity(self, azimuth: float) -> tuple[float, float]:
        """The highest probability at `azimuth`, and elsewhere."""
        here, elsewhere = _split(self.logits, azimuth)
        return _probability(here), _probability(elsewhere)

    def only_from(self, azimuth: float, sign: float = FAINTEST_LOGIT) -> bool:
        """Whether there has lately been sound from `azimuth`, and no logit of `sign` elsewhere."""
        here, elsewhere = _split(self.lately, azimuth)
        return here > 0 and elsewhere < sign


class Detector(Protocol):
    """Whatever tells the tracker of sources."""

    may_sleep: bool  # whether it can do without the blocks in which nothing sounds

    def __call__(self, field: SoundField) -> SpatialSpectrum: ...

    def restart(self) -> None:
        """Forgets what was sounding, as after a gap."""


def _probability(logit: float) -> float:
    return 0.5 + math.tanh(logit / 2) / 2


def _split(logits: list[float], azimuth: float) -> tuple[float, float]:
    """The highest logit within a sector of `azimuth`, and that beyond two sectors."""
    sector = round(azimuth / SECTOR_DEGREES) % SECTORS
    around = logits[sector - 2 :] + logits[: sector - 2]
    return max(around[1:4]), max(around[5:])


class PeakPicker:
    """Reads the network's (SECTORS, OUTPUTS) for one block after another."""

    def __init__(self) -> None:
        self._lately = np.full(SECTORS, -np.inf, np.float32)

    def __call__(self, outputs: np.ndarray) -> SpatialSpectrum:
        column = outputs[:, 0].copy()
        self._lately = np.maximum(column, self._lately - FADING)
        logits = column.tolist()
        found = [
            _detection(sector, *outputs[sector].tolist())
            for sector in (column > FAINTEST_LOGIT).nonzero()[0].tolist()
            if logits[sector - 1] <= logits[sector] > logits[sector + 1 - SECTORS]
        ]
        return SpatialSpectrum(sorted(found, reverse=True), logits, self._lately.tolist())


def _detection(
    sector: int, logit: float, offset: float, log_error: float, lift: float, log_distance: float
) -> Detection:
    return Detection(
        probability=_probability(logit),
        azimuth=wrap((sector + offset) * SECTOR_DEGREES),
        error=math.exp(min(log_error, 1.0)) * SECTOR_DEGREES,
        elevation=min(max(lift * ELEVATION_UNIT, -89.0), 89.0),
        distance=math.exp(min(log_distance, 3.0)),
    )


def as_outputs(detections: list[Detection]) -> np.ndarray:
    """What the network would have given, had it found just these."""
    outputs = np.zeros((SECTORS, OUTPUTS), np.float32)
    outputs[:, 0] = 2 * FAINTEST_LOGIT
    for found in sorted(detections):
        place, probability = found.azimuth / SECTOR_DEGREES, min(found.probability, 0.999)
        outputs[round(place) % SECTORS] = (
            math.log(probability / (1 - probability)),
            place - round(place),
            math.log(found.error / SECTOR_DEGREES),
            found.elevation / ELEVATION_UNIT,
            math.log(found.distance),
        )
    return outputs


class Locator:
    may_sleep = True

    def __init__(self, array: MicArray, network: Network) -> None:
        self._votes = Votes(array)
        self._network = network
        self.restart()

    def restart(self) -> None:
        self._state = initial_state(self._network)
        self._pick_peaks = PeakPicker()

    def __call__(self, field: SoundField) -> SpatialSpectrum:
        votes, context = self._votes(field)
        # The network remembers by sector, so it is shown the world and not the turning array.
        turn = round(field.heading / SECTOR_DEGREES) % SECTORS
        if turn:
            votes = np.roll(votes, turn, axis=1)
        inputs = votes[None, None], context[None, None, None], self._state
        outputs, self._state = self._network(*inputs)
        return self._pick_peaks(np.roll(outputs[0, 0], -turn, axis=0) if turn else outputs[0, 0])
