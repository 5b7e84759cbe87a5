"""Where to put each point's letter in a plot, so that it covers no point and no other letter."""

import numpy as np
import numpy.typing as npt

Coordinates = npt.NDArray[np.float64]

HEIGHT, LETTER_WIDTH, MARKER = 7.5, 5.6, 5.0
"""In points of type, as are all lengths here."""
BESIDE = 7.0
_TURNS = np.exp(2j * np.pi * (np.arange(16) + 2) / 16)
_STEPS = (np.arange(BESIDE, 120, 4)[:, None] * _TURNS).ravel()
OFFSETS = np.stack([_STEPS.real, _STEPS.imag], 1)
"""The places around a point that are tried, the nearest first."""


def place_letters(anchors: Coordinates, letters: list[str], frame: Coordinates) -> Coordinates:
    """The centre of each letter. `anchors` are (n, 2), within a frame of this width and height."""
    centres, sizes = list(anchors), [np.full(2, MARKER)] * len(anchors)
    found = np.empty_like(anchors)
    # The outermost choose first, so that the letters of a crowd fan out around it.
    crowding = (np.linalg.norm(anchors[:, None] - anchors, axis=2) < 3 * BESIDE).sum(1)
    for index in np.argsort(crowding, kind="stable"):
        size = np.array([LETTER_WIDTH * len(letters[index]) + 1, HEIGHT])
        tried = anchors[index] + OFFSETS
        gaps = np.abs(tried[:, None] - centres) - (size + np.array(sizes)) / 2
        faults = (gaps < 0).all(2).sum(1)
        faults += 100 * ((tried < size / 2) | (tried > frame - size / 2)).any(1)
        found[index] = tried[faults.argmin()]
        centres.append(found[index])
        sizes.append(size)
    return found
