"""Euclidean nearest neighbours, in blocks, with exact distances for what is found."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

BLOCK = 2**22
"""Entries of a distance matrix that are held at once."""
LEAST_ROWS = 192
"""Of a block, however long they are: a thinner product waits on memory."""
SPARE = 4
"""Extra candidates that are measured exactly, in case rounding misordered the closest."""


class Neighbours(NamedTuple):
    """Both (queries, k), nearest first. Where there are too few, the distance is infinite."""

    distances: Tensor
    indices: Tensor


def squared_distances(queries: Tensor, bank: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Blocks of rows of the squared distance matrix, by matrix product: fast, and not exact.

    Each block is overwritten by the next.
    """
    centre = bank.mean(0)
    bank, step = bank - centre, block_rows(len(bank))
    norms, space = squared_norms(bank), bank.new_empty(min(step, len(queries)), len(bank))
    for start in range(0, len(queries), step):
        block = queries[start : start + step] - centre
        squares = torch.add(squared_norms(block)[:, None], norms, out=space[: len(block)])
        yield slice(start, start + len(block)), squares.addmm_(block, bank.T, alpha=-2).relu_()


def block_rows(columns: int) -> int:
    """How many rows of a matrix with so many columns to hold at once."""
    return max(LEAST_ROWS, BLOCK // columns)


def squared_norms(points: Tensor) -> Tensor:
    norms: Tensor = torch.linalg.vector_norm(points, dim=1).square_()
    return norms


def triangle(count: int) -> Iterator[tuple[slice, slice]]:
    """Tiles that cover a symmetric matrix on and below its diagonal, for about half of the work."""
    side = min(max(LEAST_ROWS, count // 512 * 64), math.isqrt(BLOCK))
    strips = [slice(start, min(start + side, count)) for start in range(0, count, side)]
    return ((rows, columns) for n, rows in enumerate(strips) for columns in strips[: n + 1])


def pair_distances(a: Tensor, rows: Tensor, b: Tensor, columns: Tensor) -> Tensor:
    """|a[rows] - b[columns]| by subtraction, so that a copy is at exactly 0."""
    step = max(1, (2**24 if a.is_cuda else 2**18) // a.shape[1])
    pairs = zip(rows.split(step), columns.split(step), strict=True)
    return torch.cat(
        [a.index_select(0, i).sub_(b.index_select(0, j)).norm(dim=1) for i, j in pairs]
    )


def nearest(
    queries: Tensor,
    bank: Tensor,
    k: int = 1,
    *,
    apart: tuple[Tensor, Tensor] | None = None,
    one_of_each: Tensor | None = None,
) -> Neighbours:
    """The `k` rows of `bank` that are nearest to each query.

    `apart` labels the queries and the bank, and equal labels are never neighbours: indices leave
    out self, patients leave out a patient's own images. `one_of_each` labels the bank, and only the
    nearest row of each label counts.
    """
    device, most = queries.device, min(k + SPARE, len(bank))
    width = most if one_of_each is None else k + 1
    rough = queries.new_empty(len(queries), width)
    shortlist = torch.empty_like(rough, dtype=torch.long)
    for rows, squares in squared_distances(queries, bank):
        if apart is not None:
            squares.masked_fill_(apart[0][rows, None].to(device) == apart[1].to(device), torch.inf)
        if one_of_each is None:
            rough[rows], shortlist[rows] = squares.topk(width, largest=False)
        else:
            rough[rows], shortlist[rows] = _nearest_of_each(squares, one_of_each.to(device), width)
    return _measured(queries, bank, rough, shortlist, k)


def nearest_others(points: Tensor, k: int = 1) -> Neighbours:
    """The neighbours of each point among the rest."""
    centred = points - points.mean(0)
    norms, width = squared_norms(centred), k + SPARE
    rough = points.new_full((len(points), width), torch.inf)
    shortlist = torch.zeros_like(rough, dtype=torch.long)

    def offer(rows: slice, columns: slice, squares: Tensor) -> None:
        better = (squares.amin(1) < rough[rows, -1]).nonzero()[:, 0]
        squares, better = squares.index_select(0, better), better + rows.start
        values, places = squares.topk(min(width, squares.shape[1]), largest=False)
        rough[better], order = torch.cat([rough[better], values], 1).topk(width, largest=False)
        offered = torch.cat([shortlist[better], places + columns.start], 1)
        shortlist[better] = offered.gather(1, order)

    for rows, columns in triangle(len(points)):
        squares = (norms[rows, None] + norms[columns]).addmm_(
            centred[rows], centred[columns].T, alpha=-2
        )
        if rows == columns:
            squares.fill_diagonal_(torch.inf)
        else:
            offer(columns, rows, squares.T)
        offer(rows, columns, squares)
    return _measured(points, points, rough, shortlist, k)


def median_distance(points: Tensor, sample: int = 1000) -> float:
    """The median distance between unequal points, of at most `sample` evenly spread; else 1."""
    spread = torch.linspace(0, len(points) - 1, min(sample, len(points))).long()
    some = points[spread.to(points.device)].double()
    some = some - some.mean(0)
    norms = squared_norms(some)
    squares = (norms[:, None] + norms).addmm_(some, some.T, alpha=-2).triu_(1).cpu().numpy()
    squares = squares[squares > 1e-13 * float(norms.max())]
    middle = (len(squares) - 1) // 2
    return math.sqrt(np.partition(squares, middle)[middle]) if len(squares) else 1.0


def _measured(
    queries: Tensor, bank: Tensor, rough: Tensor, shortlist: Tensor, k: int
) -> Neighbours:
    """The nearest `k` of each query's shortlist, by exact distances."""
    own = torch.arange(len(queries), device=queries.device).repeat_interleave(shortlist.shape[1])
    exact = pair_distances(queries, own, bank, shortlist.flatten()).view_as(shortlist)
    exact, order = exact.masked_fill_(rough.isinf(), torch.inf).sort(stable=True)
    # A negative padding cuts.
    to_k = 0, k - shortlist.shape[1]
    return Neighbours(pad(exact, to_k, value=torch.inf), pad(shortlist.gather(1, order), to_k))


def _nearest_of_each(squares: Tensor, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    found = []
    for _ in range(count):
        found.append(squares.min(1))
        squares.masked_fill_(labels[found[-1].indices, None] == labels, torch.inf)
    return torch.stack([f.values for f in found], 1), torch.stack([f.indices for f in found], 1)
