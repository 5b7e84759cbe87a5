"""The Fréchet distance between Gaussians fitted to two sets: FID, in a network's features."""

import math

import torch
from torch import Tensor

from .vectors import Vectors, as_pair


def frechet_distance(a: Vectors, b: Vectors) -> float:
    """|m_a - m_b|^2 + tr(C_a + C_b - 2 (C_a C_b)^(1/2)), never negative.

    With C = F'F, the trace of the root is the sum of the singular values of F_a F_b'. That needs no
    matrix square root, and stays accurate with fewer vectors than dimensions.
    """
    x, y = (each.double() for each in as_pair("The Fréchet distance", a, b, least=2))
    f, g = _factor(x), _factor(y)
    shift = (x.mean(0) - y.mean(0)).square().sum()
    spread = f.square().sum() + g.square().sum() - 2 * torch.linalg.svdvals(f @ g.T).sum()
    return max(0.0, float(shift + spread))


def _factor(points: Tensor) -> Tensor:
    centred = (points - points.mean(0)) / math.sqrt(len(points) - 1)
    tall = len(points) > points.shape[1]
    return torch.linalg.qr(centred, mode="r").R if tall else centred
