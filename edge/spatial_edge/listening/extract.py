"""Pulls one source out of the mixture, given its direction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spatial_edge.arrays.geometry import wrap
from spatial_edge.frontend.beams import Beams, Steerings
from spatial_edge.frontend.constants import ONE, constant
from spatial_edge.frontend.field import TINY, SoundField
from spatial_edge.frontend.stft import FRAMES
from spatial_edge.inference.network import Network, initial_state
from spatial_edge.listening.locate import FAINTEST_LOGIT, SpatialSpectrum
from spatial_edge.listening.steady import SteadyPart

SAME_SOURCE = 16.0  # degrees within which a tracked source is the one aimed at, not a rival
CLEAR = 20.0  # times the noise floor, that a lone source must reach to need no network
NOISE_OVER_FLOOR = 1.5  # the floor is a minimum, and so lies under the noise's mean
ECHO_LOGIT = -0.5  # beside a settled source, what the locator finds under this is mostly its echo
LEAST_GAIN = 0.15
SILENCED = 0.03  # an output with less than this share of the first mic's power holds no source
FORGETTING = constant(0.9)  # per silenced block, of the network's memory
USUAL_ELEVATION = 20.0  # degrees, for a bearing that is given without one

Direction = tuple[float, float]  # azimuth, elevation


class LocatedBlock(NamedTuple):
    """What was known of one block, kept a while so that a new source's onset can be replayed."""

    offset: int  # index in the stream of the block's first sample
    field: SoundField
    spatial_spectrum: SpatialSpectrum
    sounding: list[Direction]
    steady: Sequence[SteadyPart] = ()

    def steady_at(self, azimuth: float) -> SteadyPart | None:
        for part in self.steady:
            if abs(wrap(part.azimuth - azimuth)) <= SAME_SOURCE:
                return part
        return None

    def rivals(self, azimuth: float) -> list[Direction]:
        return [other for other in self.sounding if abs(wrap(other[0] - azimuth)) > SAME_SOURCE]

    def is_alone(self, azimuth: float, settled: bool = False) -> bool:
        """Whether a source has the room to itself, so that there is nothing to separate."""
        return (
            not self.rivals(azimuth)
            and self.spatial_spectrum.only_from(azimuth, ECHO_LOGIT if settled else FAINTEST_LOGIT)
            and self.field.level > CLEAR * np.add.reduce(self.field.heard.floor)
        )


def denoised(field: SoundField, steady: SteadyPart | None = None) -> np.ndarray:
    """The first mic's (FRAMES, bins) spectra, less the steady noise."""
    heard = steady.over_earlier_floor(field.heard) if steady else field.heard
    return heard.spectra[0] * np.maximum(1 - NOISE_OVER_FLOOR / heard.over_floor, LEAST_GAIN)


def direct_sound(field: SoundField, extracted: np.ndarray, beam: np.ndarray) -> np.ndarray:
    """The superdirective beam, which hears less echo, under the mask that extraction amounts to."""
    return beam * np.minimum(np.abs(extracted) / (np.abs(field.heard.spectra[0]) + TINY), ONE)


def network_inputs(
    beams: Beams, steerings: Steerings, located: LocatedBlock, direction: Direction
) -> tuple[np.ndarray, np.ndarray]:
    """(features, FRAMES, bins), and (figures,) about the block as a whole."""
    rivals = [steerings.towards(*other) for other in located.rivals(direction[0])]
    features = beams.form(located.field, steerings.towards(*direction), rivals)
    context = (
        *located.spatial_spectrum.activity(direction[0]),
        len(rivals) / 2,
        *steerings.about_array,
    )
    return features, np.array(context, np.float32)


class Extractor:
    """One source's stream of spectra."""

    def __init__(self, steerings: Steerings, mics: int, network: Network) -> None:
        self._steerings = steerings
        self._beams = Beams(mics)
        self._network = network
        self._state = initial_state(network)
        self.settled = False  # whether its source has long been sounding

    def __call__(self, located: LocatedBlock, direction: Direction) -> np.ndarray:
        """(FRAMES, bins) spectra of the source as the first mic hears it."""
        steady = located.steady_at(direction[0])
        if steady.alone if steady else located.is_alone(direction[0], self.settled):
            spectra = denoised(located.field, steady)
        else:
            features, context = network_inputs(self._beams, self._steerings, located, direction)
            inputs = features[None], context[None], self._state
            weights, self._state = self._network(*inputs)
            spectra = self._beams.combine(weights[0])
            if steady and steady.lines is not None:  # the network takes a lasting tone for noise
                spectra = np.where(steady.lines, located.field.heard.spectra[0], spectra)
        self._beams.learn(located.field, spectra)
        return spectra


class WaitingExtractor(Extractor):
    """For a bearing from which nothing may come for hours.

    The network was trained on waits of a few seconds. Unless it is made to forget, a longer one
    leaves it so sure that the bearing is empty that it silences whoever then speaks there.
    """

    def __call__(self, located: LocatedBlock, direction: Direction) -> np.ndarray:
        spectra = super().__call__(located, direction)
        if np.vdot(spectra, spectra).real < SILENCED * FRAMES * located.field.heard.total:
            self._state = self._state * FORGETTING
        return spectra
