"""Kernels on a pool, evaluated a block at a time, and a gate's scores as weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import scipy
import torch
from torch import Tensor
from torch.nn import functional

from harness.toolkit import block_rows, median_distance, squared_norms, triangle

MOST_STORED = 20_000
"""Candidates whose whole matrix is kept, in 1.6 GB."""
ROWS_IN_SINGLE_PRECISION = 64
"""So many are added up before the sum goes on in double precision."""

Index = Tensor | slice
KernelRow = npt.NDArray[np.floating]


@dataclass(frozen=True)
class Kernel:
    """A kernel matrix that need not fit in memory."""

    block: Callable[[Index, Index], Tensor]
    """The entries at some rows and columns."""
    diagonal: Tensor

    def __len__(self) -> int:
        return len(self.diagonal)

    def rows(self, index: Index) -> Tensor:
        return self.block(index, slice(None))

    def row(self, index: int) -> KernelRow:
        """Not to be changed: it may be the stored one."""
        return self.rows(slice(index, index + 1))[0].cpu().numpy()

    def each_row(self, index: Tensor) -> Iterator[KernelRow]:
        return (row for chunk in self.chunks(index) for row in self.rows(chunk).cpu().numpy())

    def differences(self, pairs: Tensor, columns: Tensor) -> Tensor:
        """k(x, .) - k(y, .) for each pair (x, y), at some columns."""
        block = self.block(pairs.flatten(), columns)
        return block[0::2] - block[1::2]

    def sum_within(self, index: Tensor) -> float:
        """The sum of k(x, y) over all x and y of `index`."""
        return sum(float(self.block(chunk, index).sum()) for chunk in self.chunks(index))

    def chunks(self, index: Tensor) -> tuple[Tensor, ...]:
        """`index` in pieces whose rows can be held at once."""
        return torch.split(index, block_rows(len(self)))

    def sum_of_rows(self, index: Tensor) -> Tensor:
        total = torch.zeros_like(self.diagonal, dtype=torch.float64)
        for chunk in self.chunks(index):
            total += self.rows(chunk).sum(0)
        return total

    def row_means(self) -> Tensor:
        total = torch.zeros_like(self.diagonal, dtype=torch.float64)
        for rows, columns in triangle(len(self)):
            tile = self.block(rows, columns)
            total[rows] += tile.sum(1)
            if rows != columns:
                total[columns] += tile.sum(0)
        return total / len(self)

    def matrix(self) -> Tensor:
        matrix = self.diagonal.new_empty(len(self), len(self))
        for rows, columns in triangle(len(self)):
            tile = self.block(rows, columns)
            matrix[rows, columns], matrix[columns, rows] = tile, tile.T.contiguous()
        return matrix

    def stored(self) -> "Kernel":
        """The same kernel, computed once if it fits: for methods that go row by row."""
        if len(self) > MOST_STORED:
            return self
        matrix = self.matrix()

        def block(rows: Index, columns: Index) -> Tensor:
            part = matrix[rows] if isinstance(rows, slice) else matrix.index_select(0, rows)
            if isinstance(columns, slice):
                return part[:, columns]
            return part.gather(1, columns.expand(len(part), -1))

        if matrix.device.type != "cpu":
            return Kernel(block, self.diagonal)
        return KernelInMemory(block, self.diagonal, matrix, matrix.numpy())


@dataclass(frozen=True)
class KernelInMemory(Kernel):
    """A kernel in the CPU's memory, whose rows are used where they lie, and never copied."""

    entries: Tensor
    as_array: npt.NDArray[np.floating]

    def row(self, index: int) -> KernelRow:
        row: KernelRow = self.as_array[index]
        return row

    def each_row(self, index: Tensor) -> Iterator[KernelRow]:
        return map(self.row, index.tolist())

    def differences(self, pairs: Tensor, columns: Tensor) -> Tensor:
        signs = self.entries.new_tensor([1, -1]).expand_as(pairs)
        rows = functional.embedding_bag(pairs, self.entries, mode="sum", per_sample_weights=signs)
        return rows.gather(1, columns.expand(len(rows), -1))

    def sum_within(self, index: Tensor) -> float:
        return float(self.sum_of_rows(index)[index].sum())

    def sum_of_rows(self, index: Tensor) -> Tensor:
        starts = torch.arange(0, len(index), ROWS_IN_SINGLE_PRECISION)
        return functional.embedding_bag(index, self.entries, starts, mode="sum").double().sum(0)

    def row_means(self) -> Tensor:
        return self.sum_of_rows(torch.arange(len(self))) / len(self)


def rbf(embeddings: Tensor, bandwidth: float) -> Kernel:
    """exp(-|x - y|² / (2 h²)), where h is `bandwidth` times the median distance."""
    points = (embeddings - embeddings.mean(0)).div_(bandwidth * median_distance(embeddings))
    halves = squared_norms(points) / 2

    def block(rows: Index, columns: Index) -> Tensor:
        exponents = halves[rows, None] + halves[columns]
        return exponents.addmm_(points[rows], points[columns].T, beta=-1).clamp_(-30, 0).exp_()

    return Kernel(block, torch.ones_like(halves))


def quality(scores: Tensor, strength: float) -> Tensor:
    """Each score's rank in (0, 1], to the power `strength`, with the best at 1.

    Gates' scores differ in scale, sign and tail, and ranks make one `strength` suit them all.
    """
    ranks = torch.from_numpy(scipy.stats.rankdata(scores.cpu().numpy()))
    return ((ranks / ranks.max()) ** strength).clamp(min=1e-100)
