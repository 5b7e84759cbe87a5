"""Kernels on a pool, evaluated a block at a time, and privacy scores as weights."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from scipy.stats import rankdata
from torch import Tensor

from harness.neighbours import BLOCK, median_distance

MOST_STORED = 2**28


@dataclass(frozen=True)
class Kernel:
    """A kernel matrix that need not fit in memory."""

    block: Callable[[Tensor, Tensor | slice], Tensor]
    """The entries at some rows and columns."""
    diagonal: Tensor

    def __len__(self) -> int:
        return len(self.diagonal)

    def rows(self, index: Tensor) -> Tensor:
        return self.block(index, slice(None))

    def chunks(self, index: Tensor) -> tuple[Tensor, ...]:
        """`index` in pieces whose rows can be held at once."""
        return torch.split(index, max(1, BLOCK // len(self)))

    def sum_of_rows(self, index: Tensor) -> Tensor:
        total = torch.zeros_like(self.diagonal, dtype=torch.float64)
        for chunk in self.chunks(index):
            total += self.rows(chunk).sum(0)
        return total

    def everyone(self) -> Tensor:
        return torch.arange(len(self), device=self.diagonal.device)

    def stored(self) -> "Kernel":
        """The same kernel, computed once if it fits in 1 GB: for methods that go row by row."""
        if len(self) ** 2 > MOST_STORED:
            return self
        matrix = self.diagonal.new_empty(len(self), len(self))
        for chunk in self.chunks(self.everyone()):
            matrix[chunk] = self.rows(chunk)
        return Kernel(lambda rows, columns: matrix[rows][:, columns], self.diagonal)


def rbf(embeddings: Tensor, bandwidth: float) -> Kernel:
    """exp(-|x - y|² / (2 h²)), where h is `bandwidth` times the median distance."""
    points = (embeddings - embeddings.mean(0)) / (bandwidth * median_distance(embeddings))
    halves = points.square().sum(1) / 2

    def block(rows: Tensor, columns: Tensor | slice) -> Tensor:
        exponents = torch.addmm(-halves[columns], points[rows], points[columns].T)
        return exponents.sub_(halves[rows, None]).clamp_(-30, 0).exp_()

    return Kernel(block, torch.ones_like(halves))


def quality(scores: Tensor, strength: float) -> Tensor:
    """Each score's rank in (0, 1], to the power `strength`, with the best at 1.

    Gates' scores differ in scale, sign and tail, and ranks make one `strength` suit them all.
    """
    ranks = torch.from_numpy(rankdata(scores.cpu().numpy()))
    return ((ranks / ranks.max()) ** strength).clamp(min=1e-100)
