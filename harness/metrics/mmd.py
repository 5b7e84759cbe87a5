"""Maximum mean discrepancy (Gretton et al. 2012)."""

import math

from torch import Tensor

from ..errors import InputError
from ..toolkit.neighbours import median_distance, squared_distances
from .vectors import Vectors, as_pair


def mmd2(a: Vectors, b: Vectors, bandwidth: float | None = None) -> float:
    """The unbiased estimate of MMD² under k(x, y) = exp(-|x - y|² / (2 bandwidth²)).

    It is signed: sets from one distribution give values on both sides of 0. The default bandwidth
    is the median distance within `b`, so give the held-out set second.
    """
    x, y = as_pair("MMD", a, b, least=2)
    if bandwidth is None:
        bandwidth = median_distance(y)
    elif not 0 < bandwidth < math.inf:
        raise InputError(f"MMD needs a bandwidth above 0, not {bandwidth}")

    def mean_kernel(p: Tensor, q: Tensor, within: bool) -> float:
        total = 0.0
        for rows, squares in squared_distances(p, q):
            kernel = squares.div_(-2 * bandwidth**2).exp_()
            if within:
                kernel.diagonal(rows.start).zero_()
            total += float(kernel.sum(1).double().sum())
        return total / (len(p) * (len(q) - within))

    return mean_kernel(x, x, True) + mean_kernel(y, y, True) - 2 * mean_kernel(x, y, False)
