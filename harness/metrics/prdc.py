"""Precision, recall, density and coverage (Naeem et al. 2020)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import InputError
from ..toolkit.neighbours import nearest_others, pair_distances, squared_distances
from .vectors import Vectors, as_pair


@dataclass(frozen=True)
class PRDC:
    """Each point's ball reaches to its k-th nearest neighbour in its own set."""

    precision: float
    """The share of fake points inside some real ball."""
    recall: float
    """The share of real points inside some fake ball."""
    density: float
    """The mean number of real balls around a fake point, over k."""
    coverage: float
    """The share of real balls that hold a fake point."""


def prdc(real: Vectors, fake: Vectors, k: int = 5) -> PRDC:
    """Compare two sets of at least k + 2 vectors.

    Balls are open, as in the authors' package: a point exactly on the edge is outside, so a row
    with k or more exact duplicates has an empty ball, and identical rows score 0 on all four.
    """
    if k < 1:
        raise InputError(f"PRDC needs k of at least 1, not {k}")
    x, y = as_pair(f"PRDC with k = {k}", real, fake, least=k + 2)
    real_radii, fake_radii = (nearest_others(each, k).distances[:, -1] for each in (x, y))
    centre = y.mean(0)
    scale = max(float(each.norm(dim=1).max()) for each in (x - centre, y - centre)) ** 2
    rounding = 100 * torch.finfo(x.dtype).eps * scale

    def inside(rows: slice, squares: Tensor, radii: Tensor) -> Tensor:
        margin = squares - radii.square()
        within = margin < 0
        i, j = ((margin.abs_() < rounding) & (radii > 0)).nonzero().T
        within[i, j] = pair_distances(x, i + rows.start, y, j) < radii.expand_as(squares)[i, j]
        return within

    balls_around_fake = torch.zeros(len(y), dtype=torch.long, device=x.device)
    covered = recalled = 0
    for rows, squares in squared_distances(x, y):
        in_real_ball = inside(rows, squares, real_radii[rows, None])
        balls_around_fake += in_real_ball.sum(0)
        covered += int(in_real_ball.any(1).sum())
        recalled += int(inside(rows, squares, fake_radii[None]).any(1).sum())
    return PRDC(
        precision=int((balls_around_fake > 0).sum()) / len(y),
        recall=recalled / len(x),
        density=int(balls_around_fake.sum()) / (k * len(y)),
        coverage=covered / len(x),
    )
