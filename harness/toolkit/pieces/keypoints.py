"""SIFT points (Lowe 2004), and the same points as a mirror or a negative would show them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from .detail import Grey

DENSITY = 400 / 256**2
"""Points a pixel."""
LEAST, MOST = 400, 3200
LENGTH = 128
NOISE, SURROUNDINGS = 1.0, 5.0
"""Deviations of Gaussians, in pixels."""


class Points(NamedTuple):
    places: npt.NDArray[Any]
    """(n,) complex: x + iy."""
    arrows: npt.NDArray[Any]
    """(n,) complex: each point's size and direction."""
    descriptors: npt.NDArray[Any]
    """(n, 128), in 8 bits: 4 x 4 cells of 8 directions."""

    def take(self, index: Any) -> "Points":
        return Points(*(each[index] for each in self))

    @property
    def vectors(self) -> npt.NDArray[Any]:
        """RootSIFT (Arandjelović and Zisserman 2012), which is compared by Euclidean distance."""
        values = self.descriptors.astype(np.float32)
        return np.asarray(np.sqrt(values / (values.sum(1, keepdims=True) + 1e-6)))

    def mirrored(self) -> "Points":
        """With y negated."""
        cells = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)]
        return Points(self.places.conj(), self.arrows.conj(), cells.reshape(-1, LENGTH))

    def negative(self) -> "Points":
        """With dark and light exchanged, which turns every gradient round."""
        cells = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, ::-1]
        return Points(self.places, -self.arrows, cells.reshape(-1, LENGTH))


def joined(parts: Iterable[Points]) -> Points:
    return Points(*(np.concatenate(each) for each in zip(*parts, strict=True)))


def points_of(image: Grey) -> Points:
    """At two sizes, since evening out contrast has a scale, and a piece may have been resized."""
    whole, half = _strongest(image, LEAST), _strongest(cv2.pyrDown(image), LEAST // 3)
    return joined([whole, Points(2 * half.places, 2 * half.arrows, half.descriptors)])


def _strongest(image: Grey, least: int) -> Points:
    """Contrast is evened out first, so that faint regions get their share."""
    values = image.astype(np.float32)
    band = cv2.GaussianBlur(values, (0, 0), NOISE) - cv2.GaussianBlur(values, (0, 0), SURROUNDINGS)
    even = band / np.sqrt(cv2.GaussianBlur(band * band, (0, 0), SURROUNDINGS) + 1)
    count = int(np.clip(DENSITY * image.size, least, MOST))
    sift = cv2.SIFT.create(count, contrastThreshold=0.01, edgeThreshold=10)
    found, descriptors = sift.detectAndCompute(np.clip(128 + 48 * even, 0, 255).astype("u1"), None)
    return Points(
        np.array([complex(*each.pt) for each in found], np.complex64),
        np.array([each.size * np.exp(1j * np.radians(each.angle)) for each in found], np.complex64),
        np.asarray(descriptors if found else [], np.uint8).reshape(-1, LENGTH),
    )
