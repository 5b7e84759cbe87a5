"""The words that radiographers put on anyone's image.

Each device draws them in its own type and size, so one drawing may well be one patient's alone.
"""

import functools
import itertools
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt
from PIL import Image, ImageDraw, ImageFont

MARKERS = ("PORTABLE", "SUPINE", "UPRIGHT", "SITTING", "LATERAL", "STANDING", "DECUBITUS")
"""Shorter words, such as LEFT, and some others, such as MOBILE, are too much like names."""
ALIKE = 0.6
HEIGHTS, WIDTHS = (0.65, 0.75, 0.85, 1.0, 1.15), (0.96, 1.02, 1.08, 1.14)
"""Of a marker, as shares of the word's box, which may hold a margin or miss an edge."""
LETTER = 0.45, 1.3
"""The least and the most that a letter is wide, for its height."""


def likeness_to_markers(ink: npt.NDArray[Any], width: int, height: int, blur: float) -> float:
    """How well `ink`, light or dark, shows some marker that fills a box of this size."""
    strokes = _strokes(np.pad(ink, ((height // 3,) * 2, (width // 8,) * 2), "edge"), height)
    fitting = [each for each in MARKERS if LETTER[0] < width / height / len(each) < LETTER[1]]
    scores = []
    for marker, tall, wide in itertools.product(fitting, HEIGHTS, WIDTHS):
        size = round(wide * width), round(tall * height)
        drawn = cv2.resize(_drawn(marker), size, interpolation=cv2.INTER_AREA)
        pattern = _strokes(cv2.GaussianBlur(drawn, (0, 0), blur), height)
        scores.append(_in_parts(strokes, pattern, len(marker)))
    return max(scores, default=0.0)


def _in_parts(strokes: npt.NDArray[Any], pattern: npt.NDArray[Any], count: int) -> float:
    """The correlation of the worst part. Each may shift, since types differ in spacing."""
    places, slack = strokes.shape[1] - pattern.shape[1] + 1, np.ones((1, len(pattern) // 3 | 1))
    edges = np.linspace(0, pattern.shape[1], count + 1).astype(int)
    maps = [
        cv2.matchTemplate(strokes[:, a : b + places - 1], pattern[:, a:b], cv2.TM_CCOEFF_NORMED)
        for a, b in itertools.pairwise(edges)
    ]
    both = (np.min([cv2.dilate(sign * each, slack) for each in maps], axis=0) for sign in (1, -1))
    return max(float(each.max()) for each in both)


def _strokes(ink: npt.NDArray[Any], height: int) -> npt.NDArray[Any]:
    return np.asarray(ink - cv2.GaussianBlur(ink, (0, 0), height / 5))


@functools.cache
def _drawn(marker: str) -> npt.NDArray[Any]:
    sheet = Image.new("L", (400, 80))
    ImageDraw.Draw(sheet).text((10, 10), marker, 255, ImageFont.load_default(40), stroke_width=1)
    return np.asarray(sheet.crop(sheet.getbbox()), np.float32)
