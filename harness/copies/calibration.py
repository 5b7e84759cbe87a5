"""The threshold under which the gap between an image and a real one makes it a copy.

It needs no labels. Real images are looked for among the other patients' images, and the threshold
lies a margin under the gaps that the closest of them have. It does not go by the very closest:
real data holds people under two ids, who would pull it to 0.
"""

import math

import numpy as np
from torch import Tensor

MARGIN = 0.55
CLOSEST_SHARE, CLOSEST_COUNT = 0.1, 15
TINY = 1e-6

COMMON, USUAL = 0.7, 0.9
"""Two quantiles of the strangers' scores. Lower ones only show how often nothing was found."""
STEPS, GROWTH, MANY = 4.0, 0.4, 500
"""The margin, in steps from the first quantile to the second on Fisher's scale. It grows with the
logarithm of the count of images past `MANY`."""
LEAST_STEP = 0.075
"""Four such steps shrink a small gap by `MARGIN`."""
LOWEST_SCORE, HIGHEST_SCORE = 0.75, 0.95


def for_whole_images(gaps: Tensor, patients: Tensor) -> Tensor:
    _, numbers = patients.unique(return_inverse=True)
    closest = gaps.new_zeros(int(numbers.max()) + 1)
    closest.scatter_reduce_(0, numbers, gaps, "amin", include_self=False)
    return MARGIN * closest.quantile(min(CLOSEST_SHARE, CLOSEST_COUNT / len(closest))) + TINY


def for_pieces(gaps: Tensor, searched: int) -> float:
    """A gap is 1 minus a correlation, and so many images are `searched`.

    A piece is the best of very many places, so chance has a long tail in smooth images. The margin
    therefore widens with the strangers' spread.
    """
    common, usual = np.arctanh(np.quantile(1 - gaps.numpy(), [COMMON, USUAL]))
    margin = max(LEAST_STEP, usual - common) * (STEPS + GROWTH * math.log(max(1, searched / MANY)))
    return 1 - float(np.clip(np.tanh(usual + margin), LOWEST_SCORE, HIGHEST_SCORE))
