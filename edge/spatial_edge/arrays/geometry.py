"""An array's geometry, and what follows from it: steering, coherence and blind spots.

x is forward, y left and z up, in metres. Azimuth runs counter-clockwise from +x and elevation up
from the horizontal, in degrees.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

SPEED_OF_SOUND = 343.0  # m/s
THIN = 0.08  # an axis along which the mics spread less than this share of the widest is not seen
SAME_POSITION = 0.001  # m
AMBIX_DIPOLES = np.array([[0.0, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0]])  # W, Y, Z, X

Shape = Literal["point", "line", "flat", "solid"]
SHAPES: tuple[Shape, ...] = ("point", "line", "flat", "solid")


def wrap(degrees: float) -> float:
    """The same angle between -180 and 180."""
    return (degrees + 180) % 360 - 180


def unit_vectors(azimuth: ArrayLike, elevation: ArrayLike) -> np.ndarray:
    """Angles in degrees, broadcast together, to (..., 3) vectors that point at the source."""
    around, up = np.broadcast_arrays(np.radians(azimuth), np.radians(elevation))
    return np.stack([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)], -1)


def angles(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(..., 3) vectors to azimuth and elevation in degrees."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def _facing(vector: np.ndarray) -> np.ndarray:
    """Of a vector and its opposite, the one that points up, else forward, else left."""
    leading = next((part for part in vector[[2, 0, 1]] if abs(part) > 0.1), 1.0)
    return vector * np.sign(leading)


@dataclass(frozen=True, eq=False)
class MicArray:
    """`mics` is (channels, 3). For ambisonics each row is a dipole's axis, or zeros for W."""

    name: str
    mics: np.ndarray
    ambisonic: bool = False

    @classmethod
    def ambix(cls, name: str = "ambix") -> MicArray:
        """First-order ambisonics in ACN order with SN3D levels."""
        return cls(name, AMBIX_DIPOLES, ambisonic=True)

    def __len__(self) -> int:
        return len(self.mics)

    def subset(self, channels: Sequence[int]) -> MicArray:
        return replace(self, mics=self.mics[list(channels)])

    def oriented(self, rotation: float = 0.0, mirror: bool = False) -> MicArray:
        """An array that negates every azimuth if `mirror`, and then adds `rotation` degrees."""
        cos, sin, _ = unit_vectors(rotation, 0)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        return replace(self, mics=self.mics * [1, -1 if mirror else 1, 1] @ turn)

    def turn_to(self, other: MicArray) -> np.ndarray | None:
        """The matrix that takes this array's directions to `other`'s, if that is the same array
        moved, turned about the vertical or mirrored."""
        if (len(self), self.ambisonic) != (len(other), other.ambisonic):
            return None
        ours, theirs = self.mics - self.mics[0], other.mics - other.mics[0]
        left, _, right = np.linalg.svd(ours[:, :2].T @ theirs[:, :2])
        turn = np.eye(3)
        turn[:2, :2] = left @ right
        return turn if np.abs(ours @ turn - theirs).max() < SAME_POSITION else None

    @cached_property
    def _axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The mics' spread along their principal axes, widest first, and those axes as rows."""
        _, spread, axes = np.linalg.svd(self.mics - self.mics.mean(axis=0))
        return spread, axes

    @cached_property
    def shape(self) -> Shape:
        spread, _ = self._axes
        return SHAPES[int(np.sum(spread > max(THIN * spread[0], 1e-6)))]

    @cached_property
    def front(self) -> np.ndarray:
        """The unit normal of the plane whose two sides sound alike; zeros if there is none."""
        _, axes = self._axes
        if self.shape == "flat":
            return _facing(axes[2])
        if self.shape == "line":
            return _facing(unit_vectors(angles(axes[0])[0] + 90, 0))
        return np.zeros(3)

    def fold(self, directions: np.ndarray) -> np.ndarray:
        """For (..., 3) unit vectors, the directions reported: those in front that sound alike."""
        if self.shape == "line":
            axis = np.cross(self.front, [0, 0, 1])
            along = (directions @ axis)[..., None]
            return along * axis + np.sqrt(np.maximum(1 - along**2, 0)) * self.front
        return directions - 2 * np.minimum(directions @ self.front, 0)[..., None] * self.front

    def in_front(self, azimuth: float, elevation: float) -> tuple[float, float]:
        """A direction, or its mirror image if that is the one on the side that is reported."""
        if self.shape == "solid":
            return azimuth, elevation
        if self.front[2] > 0.999:
            return azimuth, abs(elevation)
        direction = unit_vectors(azimuth, elevation)
        around, up = angles(direction - 2 * min(direction @ self.front, 0) * self.front)
        return float(around), float(up)

    def mirror_azimuth(self, azimuth: float) -> float | None:
        """The other bearing that sounds the same, on a line or an upright flat array."""
        x, y, z = self.front
        if self.shape in ("point", "solid") or abs(z) > 0.1:
            return None
        return wrap(2 * float(np.degrees(np.arctan2(y, x))) + 180 - azimuth)

    def dipole_gains(self, directions: np.ndarray) -> np.ndarray:
        """(..., channels) gains of an ambisonic array for plane waves from (..., 3) directions."""
        return directions @ self.mics.T + ~self.mics.any(axis=1)

    def steering(self, directions: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """(..., channels, frequencies) responses to plane waves, relative to the first mic."""
        if self.ambisonic:
            gains = self.dipole_gains(directions)[..., None]
            return (gains * np.ones(len(frequencies))).astype(np.complex64)
        lead = directions @ (self.mics - self.mics[0]).T / SPEED_OF_SOUND
        phase = lead.astype(np.float32)[..., None] * (2 * np.pi * frequencies).astype(np.float32)
        response = np.empty(phase.shape, np.complex64)
        response.real, response.imag = np.cos(phase), np.sin(phase)
        return response

    def coherence(self, frequencies: np.ndarray) -> np.ndarray:
        """(frequencies, channels, channels) covariance of a diffuse field of unit power."""
        if self.ambisonic:
            power = np.where(self.mics.any(axis=1), 1 / 3, 1.0)
            return np.tile(np.diag(power), (len(frequencies), 1, 1))
        gaps = np.linalg.norm(self.mics[:, None] - self.mics, axis=-1)
        return np.sinc(2 * frequencies[:, None, None] * gaps / SPEED_OF_SOUND)
