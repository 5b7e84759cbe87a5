"""The Fréchet distance between Gaussians fitted to two sets: FID, in a network's features."""

import math

import torch
from torch import Tensor

from ..contracts.record import record
from .triangles import cholesky, lower_gram, times_transposed
from .vectors import Vectors, as_vectors, require_one_width

WHAT = "The Fréchet distance"
NUGGET = 8 * torch.finfo(torch.float64).eps
"""Of the total variance. It outweighs rounding, so that a singular covariance has a factor too."""


@record
class Gaussian:
    """A set as the Fréchet distance sees it."""

    mean: Tensor
    factor: Tensor
    """F, with F'F the covariance. It has no more rows than the set, or than its dimensions."""


def fit_gaussian(vectors: Vectors) -> Gaussian:
    """For a set that is compared with many others: `frechet_distance` takes this in its place."""
    points = as_vectors(WHAT, vectors, least=2).to(torch.float64, copy=True)
    mean = points.mean(0)
    centred = points.sub_(mean).div_(math.sqrt(len(points) - 1))
    if len(points) <= len(mean):
        return Gaussian(mean, centred)
    covariance = lower_gram(centred.T)
    covariance.diagonal().add_(NUGGET * covariance.trace() + 1e-300)
    return Gaussian(mean, cholesky(covariance))


def frechet_distance(a: Vectors | Gaussian, b: Vectors | Gaussian) -> float:
    """|m_a - m_b|^2 + tr(C_a + C_b - 2 (C_a C_b)^(1/2)), never negative.

    The trace of the root is the sum of the singular values of F_a F_b'. That needs no matrix square
    root, and stays accurate with fewer vectors than dimensions.
    """
    x, y = (each if isinstance(each, Gaussian) else fit_gaussian(each) for each in (a, b))
    require_one_width(WHAT, len(x.mean), len(y.mean))
    f, g = sorted([x.factor, y.factor.to(x.factor)], key=len)
    roots = torch.linalg.eigvalsh(lower_gram(times_transposed(f, g))).clamp(min=0).sqrt()
    shift = (x.mean - y.mean.to(x.mean)).square().sum()
    return max(0.0, float(shift + f.norm() ** 2 + g.norm() ** 2 - 2 * roots.sum()))
