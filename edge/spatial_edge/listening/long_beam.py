"""A causal beam with 0.17 s of taps, which cancels a programme together with most of its echoes.

Let R be the covariance of all but the source, in frames of 0.26 s, and P what a source in its
direction is expected to have. The taps w minimise wᴴ (R + P) w - 2 Re wᴴ P e, where e picks the
first mic. P needs only the direction, so the beam works from the first syllable. The least among
causal taps is sought by conjugate gradients, preconditioned with (R + P)⁻¹.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from spatial_edge.arrays.geometry import MicArray, unit_vectors
from spatial_edge.frontend.covariance import invert
from spatial_edge.frontend.stft import BLOCK, HOP, RATE, USED_BINS, stft
from spatial_edge.listening.extract import Direction

FRAME = 4 * BLOCK  # samples
FREQUENCIES = np.fft.rfftfreq(FRAME, 1 / RATE)
GIVEN = HOP + BLOCK  # samples that a block's spectra cover
AHEAD = 64  # taps that reach into the future. What has yet to come there lies in a window's tail
BEHIND = FRAME - GIVEN - AHEAD
MEMORY = 0.97  # per frame
EXPECTED = 0.1  # of the mixture's power, that P stands for
ECHO, HISS = 0.4, 0.005  # the shares of P that are diffuse, and that are each mic's own
KEEN = 10.0  # times its extracted power that a source claims, since what is left in R is cancelled
FLOOR = 1e-3  # of a frame's mean power, under which a bin gains no more weight
SMOOTHING = np.full(17, 1 / 17, np.float32)  # over bins, so that P has no peaks of its own
ITERATIONS = 3  # in each fit, which starts from the last
TINY = 1e-20


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.add.reduce(matrices * vectors, axis=1)


def _causal(filters: np.ndarray) -> np.ndarray:
    """(mics, bins) filters, less the taps that they may not have. Those run backwards in time."""
    taps = np.fft.irfft(filters, norm="ortho")
    taps[:, AHEAD + 1 : -BEHIND] = 0
    return np.fft.rfft(taps, norm="ortho")


def _improved(filters: np.ndarray, matrices: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Causal (mics, bins) filters that come nearer to solving `matrices` w = `wanted`."""
    inverse, rest = invert(matrices.copy()), _causal(wanted - _times(matrices, filters))
    step, before = np.zeros_like(filters), 1.0
    for _ in range(ITERATIONS):
        descent = _causal(_times(inverse, rest))
        size = float(np.vdot(rest, descent).real)
        step, before = descent + size / before * step, size + TINY
        effect = _causal(_times(matrices, step))
        length = size / (float(np.vdot(step, effect).real) + TINY)
        filters, rest = filters + length * step, rest - length * effect
    return filters


class LongField:
    """What all sources' beams share: the mics' recent covariance."""

    def __init__(self, array: MicArray) -> None:
        self.array, self.frames = array, 0
        self.covariance = np.zeros((len(array), len(array), len(FREQUENCIES)), np.complex64)

    @cached_property
    def diffuse(self) -> np.ndarray:
        """The part of P that is the same for every direction."""
        matrices = ECHO * self.array.coherence(FREQUENCIES) + HISS * np.eye(len(self.array))
        return matrices.transpose(1, 2, 0).astype(np.float32, order="C")

    def learn(self, samples: np.ndarray) -> None:
        """Takes the next (mics, FRAME) samples."""
        spectra = stft(samples, FRAME)[:, 0]
        power = np.add.reduce(np.square(np.abs(spectra)))
        weights = (power + (FLOOR * power.mean() + TINY)) ** -0.25  # or loud moments decide alone
        self.mic, self.products = spectra[0], (spectra * weights)[:, None] * spectra.conj()
        self.covariance *= MEMORY
        self.covariance += self.products
        self.frames += 1


class LongBeam:
    """One source's taps, and its own share of the field's covariance."""

    def __init__(self, field: LongField) -> None:
        self._field, self._own = field, np.zeros_like(field.covariance)
        self._filters = np.zeros_like(field.covariance[0])
        self.frames = 0  # of the field, when it last learnt

    def _faded(self) -> np.ndarray:
        return self._own * MEMORY ** (self._field.frames - self.frames)

    def learn(self, extracted: np.ndarray) -> None:
        """Takes the source's FRAME samples in the frame that the field has last learnt."""
        field, spectrum = self._field, stft(extracted, FRAME)[0]
        own, rest = KEEN * np.square(np.abs(spectrum)), np.square(np.abs(field.mic - spectrum))
        self._own = self._faded() + field.products * (own / (own + rest + TINY))
        self.frames = field.frames

    def fit(self, direction: Direction, gains: np.ndarray) -> None:
        """`gains` are those that would level the mics."""
        field = self._field
        steering = field.array.steering(unit_vectors(*direction), FREQUENCIES)
        expected = (1 - ECHO) * steering[:, None] * steering.conj() + field.diffuse
        expected *= EXPECTED / np.outer(gains, gains)[..., None]
        power = np.convolve(field.covariance[0, 0].real, SMOOTHING, "same") + TINY
        rest = (field.covariance - self._faded()) * (1 / power)
        self._filters = _improved(self._filters, rest + expected, expected[:, 0])

    def listen(self, samples: np.ndarray) -> np.ndarray:
        """The (FRAMES, bins) spectra of the block with which (mics, FRAME - AHEAD) samples end."""
        spectrum = np.add.reduce(self._filters.conj() * np.fft.rfft(samples, FRAME, norm="ortho"))
        return stft(np.fft.irfft(spectrum, norm="ortho")[-GIVEN - AHEAD : -AHEAD])[:, :USED_BINS]
