"""Euclidean nearest neighbours, in blocks, with exact distances for what is found."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

BLOCK = 2**23
"""Entries of a distance matrix that are held at once."""
SPARE = 4
"""Extra candidates that are measured exactly, in case rounding misordered the closest."""


class Neighbours(NamedTuple):
    """Both (queries, k), nearest first. Where there are too few, the distance is infinite."""

    distances: Tensor
    indices: Tensor


def squared_distances(queries: Tensor, bank: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Blocks of rows of the squared distance matrix, by matrix product: fast, and not exact."""
    centre = bank.mean(0)
    bank = bank - centre
    norms = bank.square().sum(1)
    step = max(64, BLOCK // len(bank))
    for start in range(0, len(queries), step):
        block = queries[start : start + step] - centre
        squares = torch.addmm(norms, block, bank.T, alpha=-2)
        squares += block.square().sum(1, keepdim=True)
        yield slice(start, start + len(block)), squares.clamp_(min=0)


def pair_distances(a: Tensor, rows: Tensor, b: Tensor, columns: Tensor) -> Tensor:
    """|a[rows] - b[columns]| by subtraction, so that a copy is at exactly 0."""
    step = max(1, 2**20 // a.shape[1])
    pairs = zip(rows.split(step), columns.split(step), strict=True)
    return torch.cat([(a[i] - b[j]).norm(dim=1) for i, j in pairs])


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
    device = queries.device
    distances = queries.new_full((len(queries), k), torch.inf)
    indices = torch.zeros(len(queries), k, dtype=torch.long, device=device)
    for rows, squares in squared_distances(queries, bank):
        if apart is not None:
            squares.masked_fill_(apart[0][rows, None].to(device) == apart[1].to(device), torch.inf)
        if one_of_each is None:
            rough, shortlist = squares.topk(min(k + SPARE, len(bank)), largest=False)
        else:
            rough, shortlist = _nearest_of_each(squares, one_of_each.to(device), k + 1)
        own = torch.arange(rows.start, rows.stop, device=device)
        own = own.repeat_interleave(shortlist.shape[1])
        exact = pair_distances(queries, own, bank, shortlist.flatten()).view_as(shortlist)
        exact, order = exact.masked_fill_(rough.isinf(), torch.inf).sort(stable=True)
        found = min(k, shortlist.shape[1])
        distances[rows, :found] = exact[:, :found]
        indices[rows, :found] = shortlist.gather(1, order)[:, :found]
    return Neighbours(distances, indices)


def nearest_others(points: Tensor, k: int = 1) -> Neighbours:
    """The neighbours of each point among the rest."""
    index = torch.arange(len(points))
    return nearest(points, points, k, apart=(index, index))


def median_distance(points: Tensor, sample: int = 1000) -> float:
    """The median distance between unequal points, of at most `sample` evenly spread; else 1."""
    spread = torch.linspace(0, len(points) - 1, min(sample, len(points))).long()
    distances = torch.pdist(points[spread.to(points.device)])
    distances = distances[distances > 0]
    return float(distances.median()) if len(distances) else 1.0


def _nearest_of_each(squares: Tensor, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    found = []
    for _ in range(count):
        found.append(squares.min(1))
        squares.masked_fill_(labels[found[-1].indices, None] == labels, torch.inf)
    return torch.stack([f.values for f in found], 1), torch.stack([f.indices for f in found], 1)
