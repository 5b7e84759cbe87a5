"""Comparing whole volumes, whichever way they are mirrored, turned, shifted, zoomed or toned.

All work on `small` cubes. A coarse look at every pose shortlists a volume's possible originals, and
affine registration then measures how much of its detail each of them explains.
"""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..contracts import Context
from .augment import blur
from .resizing import at_most

COARSE = 8
ZOOMS, SHIFT = (1.0, 0.85, 1.18), 1 / 6
"""What the coarse look tries beside the 48 ways to mirror and turn. A side is 2 long."""
SHORTLIST, FURTHER = 12, 4
"""So many patients' best volumes are registered, and so many of the best of all."""
STEPS = {16: 8, 32: 2}
"""At each side, in turn."""
LEAST_OVERLAP = 0.25
OWN_WAY, MOST_REAL = 0.1, 500
"""How much more like a real volume one must become, to be turned otherwise than its whole set."""


class VolumeMatches(NamedTuple):
    """For each query, the best volume of each of k patients, best first."""

    indices: Tensor
    residuals: Tensor
    """What it leaves unexplained of the query's detail, from 0 for a copy to 1."""
    maps: Tensor
    """(n, k, 4, 3), with which `laid_over` lays the query over each."""


class VolumeBank:
    """Volumes to search, with the patient of each."""

    def __init__(self, volumes: Tensor, patients: Tensor) -> None:
        self.grey, self.patients = volumes.mean(1, keepdim=True), patients
        self.coarse = _coarse(at_most(self.grey, COARSE))

    @torch.no_grad()
    def matches(
        self, queries: Tensor, k: int, context: Context, own: Tensor | None = None
    ) -> VolumeMatches:
        """With `own`, each query's patient is left out of its search."""
        whose = [-1] * len(queries) if own is None else own.tolist()
        grey, k = queries.mean(1, keepdim=True), min(k, len(self.patients.unique()))
        found = [self._match(grey[n : n + 1], whose[n], k) for n in context.track(range(len(grey)))]
        return VolumeMatches(*(torch.stack(each) for each in zip(*found, strict=True)))

    def _match(self, query: Tensor, own: int, k: int) -> VolumeMatches:
        moves, (ways, orders) = _moves(), _ways(COARSE)
        moved = _coarse(laid_over(blur(at_most(query, 2 * COARSE), 0.6), moves, COARSE))
        likeness, poses = (moved[:, orders].flatten(0, 1) @ self.coarse.T).abs().max(0)
        costs = -likeness.masked_fill(self.patients == own, -1)
        best = costs.topk(min(FURTHER, len(costs)), largest=False).indices
        indices = torch.cat([_best_of_each(costs, self.patients, SHORTLIST), best]).unique()
        maps, way = moves[poses[indices] // len(ways)], ways[poses[indices] % len(ways)]
        maps = torch.cat([way @ maps[:, :3], maps[:, 3:]], 1)
        for side, steps in STEPS.items():
            pair = at_most(query, side), at_most(self.grey[indices], side)
            maps, residuals = _registered(*pair, maps, steps)
            residuals = residuals.masked_fill(self.patients[indices] == own, 1)
            kept = _best_of_each(residuals, self.patients[indices], k)
            indices, maps, residuals = indices[kept], maps[kept], residuals[kept]
        return VolumeMatches(indices, residuals, maps)


def laid_over(volumes: Tensor, maps: Tensor, side: int) -> Tensor:
    """One volume through all the maps, or each through its own. Edges are continued."""
    grid = (_places(side) @ maps).view(len(maps), side, side, side, 3)
    sources = volumes.expand(len(maps), -1, -1, -1, -1)
    return functional.grid_sample(sources, grid, padding_mode="border", align_corners=False)


def upright_volumes(release: Tensor, real: Tensor) -> Tensor:
    """A release turned back, as a whole or volume by volume, and toned like the real ones."""
    bank, made = (
        _coarse(at_most(each.mean(1, keepdim=True), COARSE))
        for each in (real[:: 1 + len(real) // MOST_REAL], release)
    )
    orders = _ways(COARSE)[1]
    fits = torch.cat([(each[:, orders] @ bank.T).abs().amax(2) for each in made.split(64)])
    common = fits.mean(0).argmax()
    ways = torch.where(fits.amax(1) > fits[:, common] + OWN_WAY, fits.argmax(1), common)
    orders = _ways(release.shape[-1])[1]
    turned = torch.stack([x.flatten(1)[:, orders[n]] for x, n in zip(release, ways, strict=True)])
    turned, layout = turned.view_as(release) - turned.mean(), real.mean(0) - real.mean()
    sign = -1 if (turned.mean(0) * layout).sum() < 0 else 1
    return real.mean() + sign * turned * real.std() / (turned.std() + 1e-6)


def _registered(
    query: Tensor, originals: Tensor, maps: Tensor, steps: int
) -> tuple[Tensor, Tensor]:
    """Gauss-Newton steps on the originals' slopes. Gain and sign are fitted as it goes."""
    side, places = query.shape[-1], _places(query.shape[-1])
    wanted, query = _detail(originals), _detail(query)
    slopes = torch.stack(torch.gradient(wanted, spacing=2 / side, dim=(4, 3, 2)), -1)
    effects = (places[..., None] * slopes.view(len(maps), -1, 1, 3)).flatten(2)
    wanted, inner = wanted.flatten(1), places.abs()[:, :3].amax(1) < 0.9
    for step in range(steps + 1):
        known = ((places @ maps).abs().amax(2) < 0.95) & inner
        moved, shown = laid_over(query, maps, side).flatten(1) * known, wanted * known
        fit = functional.cosine_similarity(moved, shown)
        if step < steps:
            gains = fit.sign() * shown.norm(dim=1) / (moved.norm(dim=1) + 1e-9)
            own = effects * known[..., None]
            curvature = own.mT @ own
            ridge = 1e-3 * curvature.diagonal(0, 1, 2).mean(1) + 1e-9
            pulls = own.mT @ (shown - gains[:, None] * moved)[..., None]
            change = torch.linalg.solve(curvature + ridge[:, None, None] * torch.eye(12), pulls)
            maps = maps + change.view(-1, 4, 3).clamp(-0.1, 0.1) @ maps[:, :3]
    return maps, torch.where(known.float().mean(1) < LEAST_OVERLAP, 1, 1 - fit.square()).clamp(
        min=0
    )


def _detail(volumes: Tensor) -> Tensor:
    return blur(volumes, 0.6) - blur(volumes, 2.0)


def _coarse(volumes: Tensor) -> Tensor:
    return functional.normalize((volumes - blur(volumes, 1.5)).flatten(1))


def _best_of_each(costs: Tensor, patients: Tensor, count: int) -> Tensor:
    """The cheapest entry of each of the cheapest patients, in order."""
    order = costs.argsort(stable=True)
    return order[np.sort(np.unique(patients[order].numpy(), return_index=True)[1])[:count]]


@cache
def _places(side: int) -> Tensor:
    """(side ** 3, 4): x, y and z of each voxel, from -1 to 1, and then 1."""
    along = (2 * torch.arange(side) + 1) / side - 1
    return functional.pad(torch.cartesian_prod(along, along, along).flip(1), (0, 1), value=1)


@cache
def _moves() -> Tensor:
    shifts = torch.cartesian_prod(*[torch.tensor([0, -SHIFT, SHIFT])] * 3)
    return torch.stack(
        [torch.cat([zoom * torch.eye(3), x[None]]) for zoom in ZOOMS for x in shifts]
    )


@cache
def _ways(side: int) -> tuple[Tensor, Tensor]:
    """The 48 ways to mirror and turn a cube, as matrices and as orders of its voxels."""
    pairs = itertools.product(
        itertools.permutations(range(3)), itertools.product([1, -1], repeat=3)
    )
    ways = torch.stack([torch.eye(3)[list(axes)] * torch.tensor(signs) for axes, signs in pairs])
    voxels = ((_places(side)[:, :3] @ ways + 1) * side / 2).long()
    return ways, (voxels * side ** torch.arange(3)).sum(2)
