"""Kernel thinning's two steps, split and swap (Dwivedi and Mackey 2021)."""

import math

import numpy as np
import torch
from torch import Tensor

from harness.contracts import Context

from ._kernels import Kernel

FAILURE = 0.5
"""The paper's delta, over a whole halving."""
PAIRS_AT_ONCE = 64
MOST_HALVINGS = 2
"""Each more takes four times as long, and the swap makes up for most of what it would gain."""


def halvings(count: int, size: int) -> int:
    """How often to halve some of `count` points, to leave `size`."""
    return min(MOST_HALVINGS, (count // size).bit_length() - 1)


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
        return kernel.sum_within(coreset) / size**2 - 2 * float(target[coreset].mean())

    return swap(kernel, min(coresets, key=discrepancy), target, context)


def halve(kernel: Kernel, points: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Send each pair's points to opposite halves, leaning to the way that evens the halves out."""
    pairs = points.view(-1, 2)
    log_term = 2 * math.log(2 * len(points) / FAILURE)
    # For each pair (x, y), the inner product of k(x, .) - k(y, .) with the halves' difference.
    imbalance = np.zeros(len(pairs))
    signs = np.ones(len(pairs), dtype=np.float32)
    bars, variance = rng.uniform(-1, 1, len(pairs)).tolist(), 0.0
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        some = slice(start, start + PAIRS_AT_ONCE)
        block = kernel.differences(pairs[some], points[2 * start :])
        products = (block[:, 0::2] - block[:, 1::2]).cpu().numpy()
        here, among = imbalance[some].copy(), products[:, : len(products)].astype(float)
        for offset, gap in enumerate(among.diagonal().clip(1e-12).tolist()):
            bound = max(math.sqrt(gap * variance * log_term), gap)
            variance += gap * max(0.0, 1 + (gap - 2 * bound) * variance / bound**2)
            if bars[start + offset] * bound < here[offset]:
                signs[start + offset] = -1
                here -= among[offset]
            else:
                here += among[offset]
        imbalance[start:] += np.einsum("p,pq->q", signs[some], products)
    flipped = torch.from_numpy(signs < 0).to(points.device)
    first, second = pairs.T
    return torch.where(flipped, second, first), torch.where(flipped, first, second)


def swap(kernel: Kernel, coreset: Tensor, target: Tensor, context: Context) -> Tensor:
    """Replace each point in turn by the unused candidate that lowers the MMD most."""
    picks = coreset.tolist()
    uses = np.bincount(picks, minlength=len(kernel))
    taken = np.where(uses > 0, np.inf, 0.0)
    cost = (kernel.diagonal / 2 + kernel.sum_of_rows(coreset) - len(picks) * target).cpu().numpy()
    olds = kernel.each_row(coreset)
    for position, row in zip(context.track(range(len(picks))), olds, strict=True):
        old = picks[position]
        uses[old] -= 1
        taken[old] = np.inf if uses[old] else 0.0
        cost -= row
        new = picks[position] = int((cost + taken).argmin())
        uses[new], taken[new] = 1, np.inf
        cost += row if new == old else kernel.row(new)
    return torch.tensor(picks)
