"""An axial slice through an anatomy, in Hounsfield units."""

import numpy as np
import numpy.typing as npt
from scipy import ndimage

from .anatomy import LUNG_HEIGHT, Anatomy, Array

AIR, FAT, MUSCLE, BLOOD, BONE = -1000, -100, 45, 60, 500
RIBS = 5.5
"""Rib crossings on one side of a slice."""


def render(body: Anatomy, z: float, side: int, zoom: float) -> tuple[Array, npt.NDArray[np.bool_]]:
    """The slice at height z, and where its lesions are."""
    axis = (np.arange(side, dtype=np.float32) + 0.5) * 2 / side - 1
    u, v = np.meshgrid(axis / zoom - float(body.offset[0]), axis / zoom - float(body.offset[1]))
    cos, sin = float(np.cos(body.tilt)), float(np.sin(body.tilt))
    x, y = cos * u + sin * v, cos * v - sin * u

    def oval(cx: float, cy: float, a: float, b: float, angle: float = 0) -> Array:
        """Under 1 inside."""
        c, s, dx, dy = np.cos(angle), np.sin(angle), x - cx, y - cy
        return np.asarray(((c * dx + s * dy) / a) ** 2 + ((c * dy - s * dx) / b) ** 2)

    # The cage narrows to the lungs' tops, while the shoulders keep the body wide.
    opening = 1 - 0.52 * np.exp(-z / 0.17)
    width, depth, p = body.width * opening, body.depth * opening, body.squareness
    angle = _single(np.arctan2, x, -y)
    outline = 1 + sum(
        a * np.cos(k * angle + b + c * z) for k, (a, b, c) in enumerate(body.waves, 2)
    )
    cage = (np.abs(x / width) ** p + np.abs(y / depth) ** p) ** (1 / p) / outline
    across = np.abs(x / (body.width * (1.5 - opening / 2))) ** p
    trunk = (across + _single(np.power, np.abs(y / body.depth), np.float32(p))) ** (1 / p)
    wall = (trunk / outline - 1) * body.depth

    hu = np.full((side, side), float(AIR))
    hu[np.abs(y - (body.depth + 0.33 - 0.14 * x**2)) < 0.012] = -150  # the table
    hu[wall < body.muscle + body.fat + 0.03] = FAT
    hu[wall < body.muscle + 0.03] = MUSCLE
    ribs = np.cos(2 * RIBS * np.abs(angle) - 38 * z + body.rib_phase) > 0.2
    hu[ribs & (np.abs(cage - 1.065) < 0.035)] = BONE

    spine_y = depth - 1.3 * body.spine
    beat = np.exp(-(((z - 0.72) / 0.36) ** 2))
    hx, hy, ha, hb, turn = body.heart
    heart = oval(
        hx * beat,
        hy * depth,
        ha * width * (0.3 + 0.7 * beat),
        hb * depth * (0.6 + 0.4 * beat),
        turn,
    )
    aorta = oval(0.14, spine_y - 0.11, body.aorta, body.aorta)
    # Summing inverse distances fuses the organs into one smooth mediastinum.
    middle = [
        heart,
        aorta,
        oval(0, -0.1 * depth, body.mediastinum * (1.1 - 0.4 * z), 0.5 * depth),
        oval(0, -depth, 0.05, 0.5 * depth),
        oval(0, spine_y + 0.07, 1.15 * body.spine, 1.9 * body.spine),
    ]
    between = sum(1 / (each**2 + 1e-3) for each in middle) > 0.8
    lungs = (cage < 1) & ~between
    hu[(cage < 1) & between] = FAT / 2
    hu[(heart < 0.85) | (aorta < 0.9)] = BLOOD
    for dome, towards in zip(body.domes, (-1, 1), strict=True):
        if z > dome:
            reach = 1.7 * np.sqrt(z - dome)
            lungs &= (
                oval(0.42 * towards * width, -0.2 * depth, reach * width, 1.3 * reach * depth) > 1
            )

    air = body.lung_density + 45 * y / depth
    tissue = air + (BLOOD - air) * _vessels(body, z, x, y, zoom)
    lesion = np.zeros((side, side), dtype=bool)
    for lx, ly, lz, radius, density in body.lesions:
        height = ((z - lz) * LUNG_HEIGHT / (1.5 * radius)) ** 2
        if height < 2:
            lobes = 1 + 0.2 * np.sin(23 * x + 40 * lz) * np.sin(19 * y + 9 * z)
            distance = oval(lx, ly, radius, radius) * lobes + height
            tissue = np.maximum(tissue, air + (density - air) * np.clip(1.5 - distance, 0, 1))
            lesion |= distance < 1
    hu[lungs] = tissue[lungs]

    hu[oval(0, spine_y, body.spine, 0.9 * body.spine) < 1] = BONE / 2
    hu[oval(0, spine_y + 1.9 * body.spine, 0.7 * body.spine, body.spine) < 1] = BONE
    hu[oval(0, spine_y + 1.3 * body.spine, 0.04, 0.04) < 1] = MUSCLE
    hu[oval(0, -depth - 0.04, 0.08, 0.03) < 1] = BONE
    fork = max(0.0, z - body.carina)
    if fork < 0.22:
        for towards in (-1, 1):
            bore = 0.05 - 0.13 * fork
            hu[oval(towards * 1.1 * fork, 0.25 * z - 0.08, bore * (1 + 3 * fork), bore) < 1] = AIR
    return hu, lesion & lungs


def _single(function: np.ufunc, *values: npt.ArrayLike) -> Array:
    """In single precision, rounded alike on all processors, so that the phantoms have one digest.

    With AVX-512, NumPy's own single-precision power and arctangent differ in the last bit.
    """
    return np.asarray(function(*values, dtype=np.float64).astype(np.float32))


def _vessels(body: Anatomy, z: float, x: Array, y: Array, zoom: float) -> Array:
    """The share of each pixel that is blood, from the branches that cross this slice."""
    side = len(x)
    px, py, pz, radius = body.vessels.T
    weight = np.exp(-(((pz - z) * LUNG_HEIGHT / (radius + 0.022)) ** 2))
    filled = np.zeros((side, side))
    pixel = side * zoom / 2
    for each in np.unique(radius):
        near = (radius == each) & (weight > 0.02)
        edges = [np.linspace(-1 / zoom, 1 / zoom, side + 1)] * 2
        counts, _, _ = np.histogram2d(py[near], px[near], edges, weights=weight[near])
        sigma = 0.6 * each * pixel + 0.35
        filled += ndimage.gaussian_filter(counts, sigma, truncate=3) * (each * pixel) ** 2 * 0.55
    places = [y * pixel + (side - 1) / 2, x * pixel + (side - 1) / 2]
    return np.asarray(1 - np.exp(-1.6 * ndimage.map_coordinates(filled, places, order=1)))
