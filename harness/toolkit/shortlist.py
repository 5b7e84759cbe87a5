"""Nearest neighbours in a bank that is too large to measure whole."""

import torch
from torch import Tensor

from .neighbours import Neighbours, nearest, pair_distances
from .pca import principal_axes

LARGE = 2**14
"""Rows of a bank up to which the search is exact."""
AXES, SAMPLE, SHORTLIST = 127, 1000, 28


def nearly_nearest(
    queries: Tensor,
    bank: Tensor,
    k: int = 1,
    *,
    apart: tuple[Tensor, Tensor] | None = None,
    one_of_each: Tensor | None = None,
) -> Neighbours:
    """As `nearest`, which it is for a bank of up to 16,384 rows.

    In a larger one, only the rows that are nearest along its principal axes are measured in full.
    A distance along them is never above the true one, so a copy is always among those rows.
    """
    if len(bank) <= LARGE or bank.shape[1] <= 2 * AXES:
        return nearest(queries, bank, k, apart=apart, one_of_each=one_of_each)
    sample = bank[:: len(bank) // SAMPLE]
    centre = sample.mean(0)
    axes = principal_axes(sample - centre, AXES)[0]
    asked, known = (_sketch(each, centre, axes) for each in (queries, bank))
    rough, rows = nearest(asked, known, k + SHORTLIST, apart=apart)
    if one_of_each is not None:
        labels = one_of_each.to(rows.device)
        # One patient's many images may fill a shortlist. Its end then goes to the other patients.
        few = (labels[rows].sort().values.diff().count_nonzero(1) < k).nonzero()[:, 0]
        own = apart and (apart[0].to(few.device)[few], apart[1])
        rough[few, -k:], rows[few, -k:] = nearest(
            asked[few], known, k, apart=own, one_of_each=labels
        )
    whose = torch.arange(len(queries), device=rows.device).repeat_interleave(rows.shape[1])
    exact = pair_distances(queries, whose, bank, rows.flatten()).view_as(rough)
    exact, order = exact.masked_fill_(rough.isinf(), torch.inf).sort(stable=True)
    rows = rows.gather(1, order)
    if one_of_each is not None:
        repeats = (labels[rows][:, :, None] == labels[rows][:, None]).tril(-1).any(2)
        exact, order = exact.masked_fill_(repeats, torch.inf).sort(stable=True)
        rows = rows.gather(1, order)
    return Neighbours(exact[:, :k], rows[:, :k])


def _sketch(points: Tensor, centre: Tensor, axes: Tensor) -> Tensor:
    """Each point's place along the axes, and the length of what they leave out."""
    parts = []
    for block in points.split(1024):
        along = (block - centre) @ axes
        parts.append(torch.cat([along, (block - centre - along @ axes.T).norm(2, 1, True)], 1))
    return torch.cat(parts)
