"""One imaginary patient's chest, in three dimensions.

x runs to the patient's left and y to the back, both from -1 to 1 across the frame. z runs from 0 at
the lungs' tops to 1 at their bases.
"""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]

LUNG_HEIGHT = 1.3
"""The length of z's unit, in those of x and y."""
GENERATIONS = 6


@dataclass(frozen=True)
class Anatomy:
    """Everything that sets one patient apart."""

    width: float
    depth: float
    """Half-axes of the rib cage, as are the above."""
    squareness: float
    muscle: float
    fat: float
    offset: Array
    tilt: float
    waves: Array
    """(harmonic, [amplitude, phase, drift with z]) of the chest wall's outline."""
    heart: Array
    """x, y, half-width, half-depth, angle."""
    mediastinum: float
    aorta: float
    spine: float
    carina: float
    """The z at which the trachea forks."""
    domes: Array
    """The z of the diaphragm's right and left tops."""
    rib_phase: float
    lung_density: float
    vessels: Array
    """(n, [x, y, z, radius]): points along the branches."""
    lesions: Array
    """(n, [x, y, z, radius, density])."""


def draw_anatomy(rng: np.random.Generator) -> Anatomy:
    """A patient."""
    between = rng.uniform
    width, depth, carina = between(0.66, 0.82), between(0.5, 0.66), between(0.3, 0.42)
    lesions = [
        [
            rng.choice([-1, 1]) * between(0.45, 0.8) * width,
            between(-0.2, 0.6) * depth,
            between(0.2, 0.85),
            between(0.05, 0.15),
            rng.choice([-380, -150, 20]),
        ]
        for _ in range(rng.integers(2, 6))
    ]
    return Anatomy(
        width=width,
        depth=depth,
        squareness=between(2.1, 2.7),
        muscle=between(0.07, 0.12),
        fat=between(0.02, 0.13),
        offset=rng.normal(0, 0.025, 2),
        tilt=rng.normal(0, 0.05),
        waves=between([0, 0, -1.5], [0.022, 2 * np.pi, 1.5], (4, 3)),
        heart=between([0.05, -0.42, 0.36, 0.38, -0.8], [0.18, -0.28, 0.52, 0.52, -0.3]),
        mediastinum=between(0.1, 0.17),
        aorta=between(0.06, 0.085),
        spine=between(0.095, 0.125),
        carina=carina,
        domes=between([0.78, 0.85], [0.95, 1.0]),
        rib_phase=between(0, 2 * np.pi),
        lung_density=between(-900, -780),
        vessels=np.concatenate([_vessel_tree(side, carina, rng) for side in (-1, 1)]),
        lesions=np.array(lesions),
    )


def _vessel_tree(side: int, carina: float, rng: np.random.Generator) -> Array:
    """Branches that fan out from one hilum, halving as they go."""
    tips = np.tile([0.16 * side, 0.04, (carina + 0.1) * LUNG_HEIGHT], (9, 1))
    headings = rng.normal([0.7 * side, 0.1, 0], 0.2, (9, 3))
    headings[:, 1:] += [[y, z] for y in (-0.7, 0, 0.7) for z in (-1.1, 0.1, 1.2)]
    points = []
    for generation in range(GENERATIONS):
        headings /= np.linalg.norm(headings, axis=1, keepdims=True)
        steps = headings * rng.uniform(0.7, 1.3, (len(tips), 1)) * 0.22 * 0.78**generation
        along = (tips + np.linspace(0, 1, 24)[:, None, None] * steps).reshape(-1, 3)
        radii = np.full((len(along), 1), 0.026 * 0.72**generation)
        points.append(np.hstack([along / [1, 1, LUNG_HEIGHT], radii]))
        spread = rng.normal(0, 0.38, headings.shape)
        tips, headings = (
            np.tile(tips + steps, (2, 1)),
            np.vstack([headings + spread, headings - spread]),
        )
    return np.concatenate(points)
