"""A Gaussian fit that is differentially private for whole patients.

Each statistic is a noisy sum over patients, in units of the estimate so far, which starts as that
of the public images. Where the noise drowns a statistic, the public value stays.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ._gaussian import LEAST_VARIANCE, CosineGaussian

BUDGET = {
    "counts": 0.01,
    "first mean": 0.07,
    "first spread": 0.05,
    "mean": 0.17,
    "spread": 0.1,
    "class means": 0.2,
    "correlations": 0.4,
}
"""Shares of 1 / multiplier². They add up to 1, so the sums are as private as a single one."""
REACH = 1.25
"""A row is cut to this many times the length of a standard normal one."""
DEVIATION_PER_MEAN_SIZE = 1.33
"""It is 1.25 for a Gaussian. Images have heavier tails."""
LEAST_EIGENVALUE, LEAST_RATIO = 0.1, 0.25


@dataclass
class NoisySums:
    """All that is learnt of the members passes through these. Each share is spent once."""

    patients: Tensor
    multiplier: float
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.left = dict(BUDGET)
        _, own, counts = self.patients.unique(return_inverse=True, return_counts=True)
        self.weights = 1 / counts[own]

    def outer(self, name: str, a: Tensor, b: Tensor, reach: float) -> tuple[Tensor, float]:
        """The sum over patients of their images' mean of a b', and the deviation of its noise.

        Each image's product is cut to length `reach`, so no patient moves the sum by more.
        """
        lengths = a.norm(dim=1) * b.norm(dim=1)
        total = (a * (self.weights * reach / lengths.clamp(min=reach))[:, None]).T @ b
        deviation = reach * self.multiplier / math.sqrt(self.left.pop(name))
        noise = self.rng.normal(scale=deviation, size=total.shape)
        return total + torch.from_numpy(noise).to(total), deviation


def private_gaussian(
    rows: Tensor, classes: Tensor, public: CosineGaussian, sums: NoisySums
) -> CosineGaussian:
    """From the members' frequencies and classes. Every patient has the same weight."""
    ones, low = torch.ones(len(rows), 1), len(public.correlations)
    counts = sums.outer("counts", ones, classes, 1.0)[0][0].clamp(min=1)
    count = float(counts.sum())

    def average(name: str, values: Tensor) -> tuple[Tensor, float]:
        total, noise = sums.outer(name, ones, values, REACH * math.sqrt(values.shape[1]))
        return total[0] / count, noise / count

    mean, spread = public.means[0], public.variances.sqrt()
    # The first round is cut short if the members are far from the public images.
    for stage in ("first ", ""):
        mean = mean + spread * shrunk(*average(f"{stage}mean", (rows - mean) / spread))
        sizes, noise = average(f"{stage}spread", ((rows - mean) / spread).abs())
        ratios = 1 + smoothed(DEVIATION_PER_MEAN_SIZE * sizes - 1, DEVIATION_PER_MEAN_SIZE * noise)
        spread = (spread * ratios.clamp(LEAST_RATIO, 1 / LEAST_RATIO)).clamp(LEAST_VARIANCE**0.5)

    coarse, reach = ((rows - mean) / spread)[:, :low], REACH * math.sqrt(low)
    totals, noise = sums.outer("class means", classes, coarse, reach)
    # The floor keeps the noise of a rare class from becoming its mean.
    shifts = torch.stack([shrunk(each, noise) for each in totals]) / counts.clamp(noise)[:, None]
    means = mean.repeat(len(counts), 1)
    means[:, :low] += shifts * spread[:low]

    coarse = coarse - classes @ shifts
    products, noise = sums.outer("correlations", coarse, coarse, reach**2)
    correlations = _towards(products / count, public.correlations, noise / count)
    return CosineGaussian(counts / count, means, spread.square(), correlations)


def shrunk(values: Tensor, noise: float) -> Tensor:
    """Noisy values drawn towards 0, as far as noise explains the size of their band."""
    return torch.cat([_shrunk_band(band, noise) for band in _bands(values)])


def smoothed(values: Tensor, noise: float) -> Tensor:
    """Noisy values drawn towards the mean of their band, which is drawn towards 0."""
    bands = _bands(values)
    levels = [_shrunk_band(band.mean(0, True), noise / math.sqrt(len(band))) for band in bands]
    parts = zip(bands, levels, strict=True)
    return torch.cat([level + _shrunk_band(band - band.mean(), noise) for band, level in parts])


def _bands(values: Tensor) -> tuple[Tensor, ...]:
    """Of 8, 8, 16, 32 and so on."""
    return values.tensor_split([2**n for n in range(3, (len(values) - 1).bit_length())])


def _shrunk_band(band: Tensor, noise: float) -> Tensor:
    return band * (1 - noise**2 / band.square().mean().clamp(min=noise**2))


def _towards(noisy: Tensor, public: Tensor, noise: float) -> Tensor:
    """A covariance matrix between a noisy one and the public one."""
    down, across = torch.tril_indices(*noisy.shape)
    change = shrunk(((noisy + noisy.T) / 2 - public)[down, across], noise / math.sqrt(2))
    lower = public.index_put((down, across), change, accumulate=True)
    values, vectors = torch.linalg.eigh(lower)
    matrix: Tensor = vectors * values.clamp(min=LEAST_EIGENVALUE) @ vectors.T
    return matrix
