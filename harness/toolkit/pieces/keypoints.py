"""Peaks of fine detail, each described by the detail around it.

A copy keeps its pixels, so the detail itself describes a point well, and costs a fraction of what
descriptors for changes of viewpoint do. A point's frame takes out a turn and a change of sign.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from .detail import FAINT, Grey, blurred

FIRST_LEVEL, LEAST_SIDE = 2**-0.5, 40
"""An image is looked at in ever smaller sizes, from this share of its own down to this side."""
FINE, COARSE, SURROUNDINGS = 1.0, 2.0, 2.5
"""Deviations of Gaussians, in the pixels of a level, as are the lengths below."""
MOST_A_LEVEL = 1600
RIM = 6
RING = 4.5 * np.exp(2j * np.pi * np.arange(8) / 8).astype(np.complex64)
"""The slope across this ring gives a point its direction."""
_SQUARE = np.arange(-2.5, 3, dtype=np.float32) + 1j * np.arange(-2.5, 3, dtype=np.float32)[:, None]
GRID = 2.5 * _SQUARE[np.abs(_SQUARE) < 3]
"""Where the detail is read, in a point's frame."""
MIRRORED = np.abs(GRID[:, None] - GRID.conj()).argmin(0)
LENGTH = len(GRID)


class Points(NamedTuple):
    places: npt.NDArray[Any]
    """(n,) complex: x + iy."""
    arrows: npt.NDArray[Any]
    """(n,) complex: each point's size and direction."""
    descriptors: npt.NDArray[Any]
    """(n, LENGTH): unit vectors times 127, in 8 bits."""

    def take(self, index: Any) -> "Points":
        return Points(*(each[index] for each in self))

    @property
    def vectors(self) -> npt.NDArray[Any]:
        return np.asarray(self.descriptors * np.float32(1 / 127))

    def mirrored(self) -> "Points":
        """With y negated."""
        return Points(self.places.conj(), self.arrows.conj(), self.descriptors[:, MIRRORED])


NO_POINTS = Points(
    np.empty(0, np.complex64), np.empty(0, np.complex64), np.empty((0, LENGTH), np.int8)
)


def joined(parts: Iterable[Points]) -> Points:
    return Points(*(np.concatenate(each) for each in zip(NO_POINTS, *parts, strict=True)))


def points_of(image: Grey, levels: int, density: float) -> Points:
    """At so many `levels` for each halving of the size, since a piece may have been resized.

    `density` is the number of points for each pixel of a level.
    """
    found, values, zoom = [], image.astype(np.float32), FIRST_LEVEL
    while zoom * min(image.shape) >= LEAST_SIDE:
        # A level is made from one that is under twice as large, which the fine blur makes safe.
        while 2 * zoom * len(image) <= len(values):
            values = _at(values, image, len(values) / len(image) / 2, cv2.INTER_AREA)
        level = _at(values, image, zoom, cv2.INTER_LINEAR)
        places, arrows, descriptors = _in_level(level, density)
        tall, wide = np.divide(image.shape, level.shape, dtype=np.float32)
        places = (places.real + 0.5) * wide - 0.5 + 1j * ((places.imag + 0.5) * tall - 0.5)
        found.append(Points(places, arrows / zoom, descriptors))
        zoom *= 2 ** (-1 / levels)
    return joined(found)


def _at(values: npt.NDArray[Any], image: Grey, zoom: float, method: int) -> npt.NDArray[Any]:
    size = [round(zoom * each) for each in image.shape[::-1]]
    return cv2.resize(values, size, interpolation=method)


def _in_level(values: npt.NDArray[Any], density: float) -> Points:
    """Contrast is evened out first, so that faint regions get their share."""
    coarse = blurred(values, COARSE)
    band = blurred(values, FINE) - coarse
    even = band / cv2.sqrt(blurred(band * band, SURROUNDINGS) + FAINT**2)
    places, signs = _peaks(even, density)
    if not len(places):
        return NO_POINTS
    slopes = (_read(coarse, places[:, None] + RING) * RING).sum(1) * signs + 1e-6
    arrows = slopes / np.abs(slopes)
    around = _read(even, places[:, None] + arrows[:, None] * GRID)
    around *= (127 * signs / (np.linalg.norm(around, axis=1) + 1e-6))[:, None]
    return Points(places, arrows, np.rint(around).astype(np.int8))


def _peaks(even: npt.NDArray[Any], density: float) -> tuple[npt.NDArray[Any], npt.NDArray[Any]]:
    """The places and signs of the sharpest highs and lows, to a fraction of a pixel."""
    heights, width = np.abs(even), even.shape[1]
    is_peak = (heights >= cv2.dilate(heights, np.ones((3, 3), np.uint8))) & (heights > 0.3)
    rows, columns = np.divmod(np.flatnonzero(is_peak[RIM:-RIM, RIM:-RIM]), width - 2 * RIM)
    steps = np.array([0, -1, 1, -width, width, width + 1, -width - 1, width - 1, -width + 1])
    at, left, right, up, down, *corners = even.take(
        (rows + RIM) * width + columns + RIM + steps[:, None]
    )
    xx, yy = left + right - 2 * at, up + down - 2 * at
    xy = (corners[0] + corners[1] - corners[2] - corners[3]) / 4
    sharpness = xx * yy - xy * xy  # It is 0 along a ridge, where a place is not fixed.
    kept = np.argsort(-sharpness)[: min(round(density * even.size), MOST_A_LEVEL)]
    kept = kept[sharpness[kept] > 1e-3]
    x, y = (right - left) / 2, (down - up) / 2
    moves = np.stack([xy * y - yy * x, xy * x - xx * y])[:, kept] / sharpness[kept]
    across, along = np.stack([columns[kept], rows[kept]]) + RIM + moves.clip(-1, 1)
    return (across + 1j * along).astype(np.complex64), np.sign(at[kept])


def _read(values: npt.NDArray[Any], places: npt.NDArray[Any]) -> npt.NDArray[Any]:
    pairs = places.view(np.float32).reshape(*places.shape, 2)
    return cv2.remap(values, pairs, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
