"""The sound field's recent statistics, which the adaptive beams are fitted to."""

from functools import cached_property

import numpy as np

from spatial_edge.frontend.constants import constant
from spatial_edge.frontend.spin import hermitian

MEMORY = constant(0.95)  # per block
LOADING = 0.02  # as a share of the mean diagonal


def invert(matrices: np.ndarray) -> np.ndarray:
    """Inverts (n, n, bins) positive definite matrices in place, by Gauss-Jordan elimination.

    Working on all bins at once is several times faster than LAPACK's call for each.
    """
    for k in range(len(matrices)):
        pivot = np.reciprocal(matrices[k, k].real).astype(np.complex64)
        column = matrices[:, k, None].copy()
        matrices[:, k] = 0
        matrices[k, k] = 1
        row = matrices[k] * pivot
        matrices -= column * row
        matrices[k] = row
    return matrices


class Covariance:
    """A snapshot, as (mics, mics, bins) pair products. It is inverted only if someone asks."""

    def __init__(self, products: np.ndarray) -> None:
        self._products = products

    @cached_property
    def inverse(self) -> np.ndarray:
        """(mics, mics, bins) complex."""
        mics, matrices = len(self._products), hermitian(self._products)
        trace = np.add.reduce(self._products.reshape(mics * mics, -1)[:: mics + 1])
        matrices.reshape(mics * mics, -1)[:: mics + 1] += trace * (LOADING / mics) + 1e-9
        return invert(matrices)

    @cached_property
    def inverse_products(self) -> np.ndarray:
        """The same, packed as pair products."""
        return self.inverse.real + self.inverse.imag
