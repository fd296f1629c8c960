"""SPIN (spectral pairwise interaction): products of every pair of channels in each bin.

`spin` is SoundCompass's definition. The shipped networks use its whitened form: the channels are
first decorrelated against diffuse sound, and magnitudes are normalised over mics, not per mic.
"""

import numpy as np

from spatial_edge.arrays.geometry import MicArray

LOADING = 0.025  # the share of uncorrelated noise assumed, which bounds the gain at low frequencies


def phase_vectors(spectra: np.ndarray) -> np.ndarray:
    """(mics, ...) spectra to (2 mics, ...): each phase's cos and sin."""
    parts = np.stack([spectra.real, spectra.imag], axis=1) / (np.abs(spectra)[:, None] + 1e-20)
    return parts.reshape(-1, *spectra.shape[1:])


def spin(spectra: np.ndarray) -> np.ndarray:
    """(mics, ...) spectra to (2 mics, 2 mics, ...): P Pᵀ of the phase vectors P."""
    stacked = phase_vectors(spectra)
    return stacked[:, None] * stacked


def pair_products(vectors: np.ndarray) -> np.ndarray:
    """(mics, ...) complex vectors x to (mics, mics, ...) reals: Re + Im of x xᴴ.

    This loses nothing, as Re is symmetric and Im antisymmetric. The dot product of two such
    matrices is |aᴴx|², so one real matrix product matches a sound against every direction.
    """
    real, imaginary = np.ascontiguousarray(vectors.real), np.ascontiguousarray(vectors.imag)
    products = real[:, None] * (real - imaginary)
    products += imaginary[:, None] * (real + imaginary)
    return products


def hermitian(products: np.ndarray) -> np.ndarray:
    """The complex matrices that `pair_products` packed."""
    matrices = np.empty(products.shape, np.complex64)
    np.add(products, products.swapaxes(0, 1), out=matrices.real)
    np.subtract(products, products.swapaxes(0, 1), out=matrices.imag)
    matrices *= 0.5
    return matrices


class Whitener:
    """Multiplies each bin by (G + LOADING I)^-1/2, where G is the diffuse coherence.

    On a small array this is what lets low frequencies tell directions apart.
    """

    def __init__(self, array: MicArray, frequencies: np.ndarray) -> None:
        values, vectors = np.linalg.eigh(array.coherence(frequencies))
        matrices = (vectors / np.sqrt(values + LOADING)[:, None]) @ vectors.swapaxes(1, 2)
        # Repeated for the real and imaginary parts, so that the product runs on plain floats.
        self._matrices = np.repeat(matrices.transpose(1, 2, 0), 2, -1).astype(np.float32, order="C")

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        """Whitens contiguous (mics, any, bins) complex64 spectra."""
        white = np.einsum("ijf,jtf->itf", self._matrices, spectra.view(np.float32))
        return white.view(np.complex64)
