"""Kernel thinning's two steps, split and swap (Dwivedi and Mackey 2021)."""

import math

import numpy as np
import torch
from torch import Tensor

from harness.contracts import Context

from ._kernels import Kernel

FAILURE = 0.5
"""The paper's delta, over a whole halving."""
PAIRS_AT_ONCE = 128


def halvings(count: int, size: int) -> int:
    """How often `count` points can be halved and leave at least `size`."""
    return (count // size).bit_length() - 1


def thin(kernel: Kernel, points: Tensor, target: Tensor, size: int, context: Context) -> Tensor:
    """`size` distinct indices of small MMD, starting from `points`, which number size * 2^m.

    `target` is the kernel's mean under the distribution to be matched, at each candidate.
    """
    rng = context.rng("split")
    coresets = [points]
    for _ in range(halvings(len(points), size)):
        coresets = [half for coreset in coresets for half in halve(kernel, coreset, rng)]
    coresets.append(points[:: len(points) // size])

    def discrepancy(coreset: Tensor) -> float:
        within = sum(float(kernel.block(chunk, coreset).sum()) for chunk in kernel.chunks(coreset))
        return within / size**2 - 2 * float(target[coreset].mean())

    return swap(kernel, min(coresets, key=discrepancy), target, context)


def halve(kernel: Kernel, points: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Send each pair's points to opposite halves, leaning to the way that evens the halves out."""
    pairs = points.view(-1, 2)
    log_term = 2 * math.log(2 * len(points) / FAILURE)
    # For each pair (x, y), the inner product of k(x, .) - k(y, .) with the halves' difference.
    imbalance = np.zeros(len(pairs))
    flips = np.zeros(len(pairs), dtype=bool)
    variance = 0.0
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        block = kernel.block(pairs[start : start + PAIRS_AT_ONCE].flatten(), points[2 * start :])
        block = block[0::2] - block[1::2]
        products = (block[:, 0::2] - block[:, 1::2]).cpu().numpy()
        for offset, row in enumerate(products):
            gap = max(float(row[offset]), 1e-12)
            bound = max(math.sqrt(gap * variance * log_term), gap)
            variance += gap * max(0.0, 1 + (gap - 2 * bound) * variance / bound**2)
            flip = rng.random() < (1 + imbalance[start + offset] / bound) / 2
            flips[start + offset] = flip
            imbalance[start:] += -row if flip else row
    flipped = torch.from_numpy(flips).to(points.device)
    first, second = pairs.T
    return torch.where(flipped, second, first), torch.where(flipped, first, second)


def swap(kernel: Kernel, coreset: Tensor, target: Tensor, context: Context) -> Tensor:
    """Replace each point in turn by the unused candidate that lowers the MMD most."""
    coreset = coreset.clone()
    uses = torch.bincount(coreset, minlength=len(kernel))
    cost = kernel.diagonal + 2 * (kernel.sum_of_rows(coreset) - len(coreset) * target)
    for position in context.track(range(len(coreset))):
        old = coreset[position : position + 1]
        uses[old] -= 1
        cost.sub_(kernel.rows(old)[0], alpha=2)
        new = cost.masked_fill(uses > 0, torch.inf).argmin()[None]
        uses[new] += 1
        cost.add_(kernel.rows(new)[0], alpha=2)
        coreset[position] = new[0]
    return coreset.cpu()
