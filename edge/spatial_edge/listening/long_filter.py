"""A multichannel Wiener filter with frames of a second, fitted to a source's extracted audio.

The network's frames of 32 ms are far shorter than a room's echoes, so its beams cancel another
source only in part. Frames that hold the whole echo can cancel nearly all of it. The filter that
best predicts the network's output from the mics keeps what that output has right throughout, and
cannot copy its passing mistakes (after Wang et al., "Sequential multi-frame neural beamforming
for speech separation and enhancement", 2021).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from spatial_edge.frontend.covariance import invert
from spatial_edge.frontend.stft import HOP, stft

FRAME = 16384  # samples
STEP = FRAME // 2
SEGMENT = 8 * STEP  # samples that share one filter, which is fitted on the two beside them as well
OVERLAPPED = 0.03  # of a source's power, that the rest of the mixture must have beside it
FLOOR = 1e-3  # of a bin's mean power, under which a quiet frame gains no more weight
BANG = 100.0  # times the power of a usual frame, beyond which a frame counts for no more
LOADING = 1e-5  # of each channel's power
MOST_GAIN = 2.0  # by which the level is restored, as a least-squares fit always loses some
STRANGE = 2.0  # times a frame's energy, at which a change to it is halved
MOST_CHANGE = 2.0  # times the amplitude of the audio that is changed
TINY = 1e-20


class Segment:
    """The (channels, STEP + SEGMENT) samples of the mixture, transformed if a source needs them."""

    def __init__(self, samples: np.ndarray) -> None:
        self.samples = samples

    @cached_property
    def spectra(self) -> list[np.ndarray]:
        """Each channel's (frames, bins). They are worked on in turn, which takes less memory."""
        return [stft(channel, FRAME) for channel in self.samples]

    @cached_property
    def weights(self) -> np.ndarray:
        """(frames, bins). They keep the loudest moments from deciding alone."""
        power = reduce(np.add, (np.square(np.abs(channel)) for channel in self.spectra))
        frames = power.sum(axis=1, keepdims=True)
        sounding = np.sort(frames[frames >= min(TINY, frames.max())])
        usual = np.minimum(BANG * sounding[len(sounding) // 2] / (frames + TINY), 1)
        power *= usual
        return usual / np.sqrt(np.sqrt(power + (FLOOR * power.mean(axis=0) + TINY)))

    def correlation(self, spectra: np.ndarray, channels: slice = slice(None)) -> np.ndarray:
        """(channels, bins): of (frames, bins) spectra with the mixture's."""
        weighted = spectra.conj() * self.weights
        return np.stack([(own * weighted).sum(axis=0) for own in self.spectra[channels]]).conj()

    @cached_property
    def covariance(self) -> np.ndarray:
        """(channels, channels, bins)."""
        matrices = np.empty((len(self.spectra), len(self.spectra), STEP + 1), np.complex64)
        for index, own in enumerate(self.spectra):
            matrices[index:, index] = self.correlation(own, slice(index, None))
            matrices[index, index:] = matrices[index:, index].conj()
        return matrices


class Extracted:
    """What the network made of one source in one segment."""

    def __init__(self, samples: np.ndarray, segment: Segment) -> None:
        self.samples, self.segment = samples, segment

    @property
    def is_overlapped(self) -> bool:
        """If not, only diffuse noise was taken out, and the network does that better."""
        rest = np.where(self.samples, self.segment.samples[0] - self.samples, 0)
        return bool(rest @ rest > OVERLAPPED * (self.samples @ self.samples))

    @cached_property
    def spectra(self) -> np.ndarray:
        return stft(self.samples, FRAME)

    @cached_property
    def correlation(self) -> np.ndarray:
        return self.segment.correlation(self.spectra)


def inverse_covariance(segments: Sequence[Segment]) -> np.ndarray:
    matrices = np.zeros_like(segments[0].covariance)
    for segment in segments:
        matrices += segment.covariance
    for index, row in enumerate(matrices):
        row[index] += LOADING * row[index] + TINY
    return invert(matrices)


def _energies(spectra: np.ndarray) -> np.ndarray:
    return np.array([float(np.vdot(frame, frame).real) for frame in spectra])


def change(own: Extracted, around: Sequence[Extracted], inverse: np.ndarray) -> np.ndarray:
    """(frames, bins) spectra, which turn `own` into the filtered mixture when added to it."""
    correlation = sum(part.correlation for part in around)
    taps = [(row * correlation).sum(axis=0) for row in inverse]
    filtered = taps[0] * own.segment.spectra[0]
    for tap, spectra in zip(taps[1:], own.segment.spectra[1:], strict=True):
        filtered += tap * spectra
    wanted = _energies(own.spectra)
    given = np.minimum(_energies(filtered), MOST_GAIN**2 * wanted)
    filtered *= min(math.sqrt(wanted.sum() / (given.sum() + TINY)), MOST_GAIN)
    lesser = np.minimum(wanted, _energies(filtered))
    filtered -= own.spectra
    # Where the two have nothing in common, the filter has failed, as it does beside a bang.
    strangeness = _energies(filtered) / (STRANGE * lesser + TINY)
    return filtered * (1 / (1 + np.square(strangeness))).astype(np.float32)[:, None]


def limited(difference: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """`difference`, faded where `samples` are quiet: so long a filter smears sound into pauses."""
    hops = difference.reshape(-1, HOP)
    own, added = (np.einsum("hn,hn->h", one, one) for one in (samples.reshape(-1, HOP), hops))
    gains = np.sqrt(own / (own + added / MOST_CHANGE**2 + TINY))
    edges = np.minimum(np.r_[gains[0], gains], np.r_[gains, gains[-1]])
    ramp = np.linspace(0, 1, HOP, dtype=np.float32)
    return (hops * (edges[:-1, None] + np.diff(edges)[:, None] * ramp)).ravel()
