"""Recognising a patient in another scan, which is never aligned with the first. Nothing is trained.

Every image is first laid over the real images' common layout. The directions of its edges then
shortlist the likeliest matches, and their fine detail is compared tile by tile, with each tile free
to slide about as its neighbours do.
"""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..contracts import Context
from .augment import blur
from .neighbours import nearest
from .resizing import resized

TILES, DIRECTIONS = 16, 8
"""Tiles along a side, and directions of edges in each."""
LEVELS, STEPS, STIFFNESS = (16, 32), 8, 0.3
"""Of the alignment: the sides at which it works, its steps at each, and its pull to no change."""
RIDGE = 1 / 3600
"""Of the edges' total variance. Whitening plays down what all patients' images vary in."""
MOST_LEARNT_FROM, CROWD = 1600, 10
EDGES_WEIGHT = 0.35
RIM = 0.8
"""How much less the outermost tiles count. They show more of the pose than of the patient."""
AT_ONCE = 64


class Traits(NamedTuple):
    """What is compared of n images."""

    edges: Tensor
    """(n, d), of unit length."""
    detail: Tensor
    """(n, side, side), in half precision."""
    crowding: Tensor
    """(n,): how like the real images each one's edges are. Some images resemble everybody."""

    def take(self, index: Tensor) -> "Traits":
        return Traits(*(each[index] for each in self))


class Recognised(NamedTuple):
    """For each query, its k likeliest matches, best first."""

    likeness: Tensor
    indices: Tensor


class Recogniser:
    """It learns the common layout from `real` images in [-1, 1], with no labels and no ids."""

    def __init__(self, real: Tensor, context: Context) -> None:
        self.context, self.side = context, 64 if real.shape[-1] >= 48 else 32
        real = self._grey(real[:: -(-len(real) // MOST_LEARNT_FROM)])
        self.layouts: list[Tensor] = []
        aligned = self._aligned(real, learning=True).split(AT_ONCE)
        edges = torch.cat([_edges(each) for each in aligned])
        self.mean_edges = edges.mean(0)
        self.mean_detail = sum(_detail(each).sum(0) for each in aligned) / len(real)
        covariance = torch.cov(edges.T, correction=0)
        covariance.diagonal().add_(RIDGE * covariance.trace() + 1e-6)
        self.root = torch.linalg.cholesky(covariance)
        self.crowd = self._whitened(edges)

    def traits(self, images: Tensor) -> Traits:
        """Of any square images in [-1, 1]."""
        edges = torch.empty(len(images), len(self.root))
        detail = torch.empty(len(images), self.side, self.side, dtype=torch.half)
        crowding = torch.empty(len(images))
        for start in self.context.track(range(0, len(images), 8 * AT_ONCE)):
            rows = slice(start, start + 8 * AT_ONCE)
            aligned = self._aligned(self._grey(images[rows])).split(AT_ONCE)
            edges[rows] = self._whitened(torch.cat([_edges(each) for each in aligned]))
            own = torch.cat([_detail(each) for each in aligned]) - self.mean_detail
            detail[rows] = functional.normalize(own.flatten(1)).view_as(own) * self.side
            # The nearest may be the image itself.
            alike = (edges[rows] @ self.crowd.T).topk(min(1 + CROWD, len(self.crowd))).values
            crowding[rows] = alike[:, -CROWD:].mean(1)
        return Traits(edges, detail, crowding)

    def matches(
        self,
        queries: Traits,
        bank: Traits,
        k: int,
        *,
        apart: tuple[Tensor, Tensor] | None = None,
        one_of_each: Tensor | None = None,
    ) -> Recognised:
        """The options are those of `nearest`. Where the bank has too few, the likeness is NaN."""
        # One more coordinate makes the distance grow with a bank image's crowding.
        lift = (2 * (bank.crowding - bank.crowding.min())).sqrt()
        asked, known = (
            functional.pad(queries.edges, (0, 1)),
            torch.cat([bank.edges, lift[:, None]], 1),
        )
        # Whitened edges have no principal axes to speak of, so the search must be exact.
        near = nearest(asked, known, min(k, len(known)), apart=apart, one_of_each=one_of_each)
        tiles = torch.empty(near.indices.shape)
        for row in self.context.track(range(len(asked))):
            tiles[row] = _tiles_alike(queries.detail[row], bank.detail[near.indices[row]])
        edges = 1 - near.distances.square() / 2 - bank.crowding.min()
        likeness = (tiles + EDGES_WEIGHT * edges).nan_to_num(neginf=-torch.inf)
        likeness, order = likeness.sort(dim=1, descending=True, stable=True)
        return Recognised(
            likeness.where(likeness.isfinite(), torch.nan), near.indices.gather(1, order)
        )

    def _grey(self, images: Tensor) -> Tensor:
        return resized(images.mean(1, keepdim=True), self.side)

    def _whitened(self, edges: Tensor) -> Tensor:
        white = torch.linalg.solve_triangular(self.root, (edges - self.mean_edges).T, upper=False)
        return functional.normalize(white.T)

    def _aligned(self, images: Tensor, learning: bool = False) -> Tensor:
        """By affine maps, in Gauss-Newton steps. While `learning`, the layout is their own mean."""
        changes = torch.zeros(len(images), 3, 2)
        for level, side in enumerate(LEVELS):
            small = functional.adaptive_avg_pool2d(images, side)
            contrast = blur(_contrast(small, side / 8, side / 4, 0.05), 0.6)
            edge = 1 - torch.linspace(-1, 1, side) ** 4
            weights = functional.normalize((edge[:, None] * edge).flatten(), p=1, dim=0)
            for _ in range(STEPS):
                moved = _warped(contrast, changes)[:, 0]
                layout = moved.mean(0) if learning else self.layouts[level]
                slopes = torch.stack(torch.gradient(layout, spacing=2 / side, dim=(1, 0)), -1)
                effects = (_places(side)[..., None] * slopes[:, :, None]).view(-1, 6)
                curvature = effects.T @ (effects * weights[:, None]) + STIFFNESS * torch.eye(6)
                pulls = ((layout - moved).flatten(1) * weights) @ effects
                steps = (pulls - STIFFNESS * changes.flatten(1)) @ curvature.inverse()
                changes += steps.view_as(changes)
                changes -= changes.mean(0) if learning else 0
            self.layouts += [layout] * learning
        return _warped(images, changes, "bicubic")


def _tiles_alike(query: Tensor, candidates: Tensor) -> Tensor:
    """The mean correlation of the query's tiles with each candidate's, at their best shifts."""
    tile = len(query) // TILES
    shifts = 2 * tile + 1
    around = functional.pad(query.float(), (tile,) * 4).unfold(0, 3 * tile, tile)
    around = around.unfold(1, 3 * tile, tile).unfold(2, shifts, 1).unfold(3, shifts, 1)
    own = candidates.float().view(-1, TILES, tile, TILES, tile).permute(1, 3, 0, 2, 4)
    fits = own.reshape(TILES**2, -1, tile**2) @ around.reshape(TILES**2, tile**2, -1)
    fits = _among_neighbours(fits, 0.7).view(TILES**2, -1, shifts, shifts)
    # A tile may lie a pixel away from where its neighbours would have it.
    fits = _among_neighbours(_loosened(_loosened(fits, 2), 3), 1.5)
    central = 1 - RIM * torch.linspace(-1, 1, TILES) ** 2
    weights = functional.normalize((central[:, None] * central).flatten(), p=1, dim=0)
    return weights @ fits.flatten(2).amax(2) / tile**2


def _loosened(fits: Tensor, axis: int) -> Tensor:
    length, loose = fits.shape[axis] - 1, fits.clone()
    for here, there in ((0, 1), (1, 0)):
        part = loose.narrow(axis, here, length)
        torch.maximum(part, fits.narrow(axis, there, length), out=part)
    return loose


def _among_neighbours(fits: Tensor, reach: float) -> Tensor:
    weights = _smoothing(reach)
    return (weights @ (weights @ fits.reshape(TILES, -1)).view(TILES, TILES, -1)).view_as(fits)


@cache
def _smoothing(reach: float) -> Tensor:
    places = torch.arange(TILES)
    return (-(((places[:, None] - places) / reach) ** 2) / 2).clamp(min=-20).softmax(1)


def _edges(images: Tensor) -> Tensor:
    """How much of each tile's contrast runs in each direction."""
    side, angles = images.shape[-1], torch.arange(DIRECTIONS) * 2 * torch.pi / DIRECTIONS
    down, across = torch.gradient(blur(images, 0.5), dim=(2, 3))
    strength = (blur(down.square() + across.square(), side / 32) + 0.004**2).sqrt()
    along = across / strength * angles.cos()[:, None, None]
    along = along.addcmul_(down / strength, angles.sin()[:, None, None]).relu_()
    pooling = blur(torch.eye(side)[None, None], 0.3 * side / TILES / 2**0.5)[0, 0]
    pooling = pooling.view(TILES, -1, side).mean(1)
    return (pooling @ along @ pooling.T).flatten(1)


def _detail(images: Tensor) -> Tensor:
    return _contrast(images, 0.6, 1.0, 0.002)[:, 0]


def _contrast(images: Tensor, finer_than: float, within: float, floor: float) -> Tensor:
    """An image less its blur, over the local deviation of that."""
    detail = images - blur(images, finer_than)
    return detail / (blur(detail.square(), within) + floor**2).sqrt()


def _warped(images: Tensor, changes: Tensor, mode: str = "bilinear") -> Tensor:
    places = _places(images.shape[-1])
    grid = places[..., 1:] + (places.flatten(0, 1) @ changes).view(-1, *places.shape[:2], 2)
    return functional.grid_sample(images, grid, mode, "border", align_corners=False)


@cache
def _places(side: int) -> Tensor:
    """(side, side, 3): 1, x and y of each pixel, from -1 to 1."""
    down, across = torch.meshgrid(*[(2 * torch.arange(side) + 1) / side - 1] * 2, indexing="ij")
    return torch.stack([torch.ones_like(down), across, down], -1)
