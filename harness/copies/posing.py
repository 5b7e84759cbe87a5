"""Comparing an image with real ones in thousands of poses. Nothing has to be trained for it."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..toolkit.augment import Augmentation, affine
from . import rings

AXES, VIEWS, RIDGE = 64, 4000, 0.05
BETWEEN_POSES = Augmentation(
    degrees=7.5, zoom=0.07, stretch=0.06, shift=0.035, gamma=0.6, contrast=0.25, blur=2.2, noise=0.1
)
"""What is left of a disguise in the nearest pose that is tried."""
NEAR, FAR = [(0.125, 0.2), (0.195, 0.0), (0.0, 0.43)], [(0.225, 0.43)]
"""Limits on a frame's shift, as a share of the side, and on its zoom's logarithm. A frame is near
if it has a little of both, or much of only one."""
ZOOM_STEP = 0.14
"""Between neighbouring zooms, in the logarithm."""
PROBES = 48


class Grid(NamedTuple):
    """The frames in which rings are read: each of some zooms about each centre of a honeycomb."""

    step: float
    """Between neighbouring centres, as a share of the side."""
    far: int
    """All near frames are tried, and so many of the far ones."""
    axes: int


WIDE, CLOSE = Grid(0.07, 6, AXES // 2), Grid(0.055, 12, AXES)


class Posed(NamedTuple):
    vectors: Tensor
    """(queries, poses, axes): a unit vector for each frame, hand and turn."""
    frames: Tensor
    """(queries, frames), into the grid's."""


def fit_axes(images: Tensor, generator: torch.Generator) -> Tensor:
    """(values, axes): along these, images differ most from each other and least from their views.

    They are Fisher's linear discriminants, with each image as a class. The best comes last.
    """
    chosen = images[torch.randint(len(images), (VIEWS,), generator=generator)]
    plain, viewed = (rings.upright(x).double() for x in (chosen, BETWEEN_POSES(chosen, generator)))
    # What all images share tells nobody apart.
    shared = functional.normalize(plain.mean(0), dim=0)
    others = torch.eye(len(shared), dtype=shared.dtype) - shared.outer(shared)
    moves = (viewed - plain) @ others
    spreads, directions = torch.linalg.eigh(moves.T @ moves / VIEWS)
    whitening = others @ directions * (spreads + RIDGE * spreads.mean() + 1e-12).rsqrt()
    whitened = plain @ whitening
    ratios, axes = torch.linalg.eigh(whitened.T @ whitened / VIEWS)
    ratios, axes = ratios[-AXES:].clamp(min=0), axes[:, -AXES:]
    weighted: Tensor = whitening @ axes * ratios.sqrt() / (ratios + 1)
    return weighted.float()


class PosedBank:
    """The `rings.upright` values of real images, which a query meets in the poses of a grid."""

    def __init__(self, values: Tensor, axes: Tensor, grid: Grid) -> None:
        self.grid, axes = grid, axes[:, -grid.axes :].to(values.device)
        self.vectors = functional.normalize(values @ axes)
        self.usual = values.new_zeros(len(values))
        self.axes, self.average = rings.turned(axes), rings.turned(values.mean(0)[:, None])
        frames, self.near = _frames(grid)
        self.frames = frames.to(values.device)
        back = (frames[:, None, :, :2] @ rings.turns()).inverse()
        self.maps = torch.cat([back, -back @ frames[:, None, :, 2:]], 3).to(values.device)

    def posed(self, queries: Tensor) -> Posed:
        """Of the far frames, a query keeps those in which it looks most like the average image."""
        values = rings.read(queries, self.frames)
        likeness = (values @ self.average).abs().amax(2)
        likeness[:, : self.near] = torch.inf
        frames = likeness.topk(self.near + self.grid.far).indices
        vectors = values.take_along_dim(frames[:, :, None], 1) @ self.axes
        vectors = vectors.view(len(queries), -1, self.grid.axes)
        return Posed(functional.normalize(vectors, dim=2), frames)

    def similarities(self, posed: Posed, among: Tensor | None = None) -> Tensor:
        """The cosine in the best pose, negative or not, less the real image's usual one.

        It is (queries, n), or has the shape of `among`, which gives each query some of the bank.
        """

        def of(poses: Tensor, rows: Tensor | slice) -> Tensor:
            cosines = [(each @ poses.T).abs_().amax(1) for each in self.vectors[rows].split(256)]
            return torch.cat(cosines) - self.usual[rows]

        everything = [slice(None)] * len(posed.vectors)
        return torch.stack([*map(of, posed.vectors, everything if among is None else among)])

    def best_maps(self, posed: Posed, indices: Tensor) -> Tensor:
        """(queries, 2, k, 2, 3): how `warp` lays each of `indices` over its query.

        The best pose comes first, and then the best of the other hand.
        """
        cosines = (self.vectors[indices] @ posed.vectors.mT).abs_()
        # (query, hand, candidate, frame and turn).
        by_hand = cosines.unflatten(2, (-1, 2, rings.ANGLES)).permute(0, 3, 1, 2, 4).flatten(3)
        of_hand, best = by_hand.max(3)
        hands = of_hand.argsort(1, descending=True)
        best = best.gather(1, hands)
        frames = posed.frames[:, None].take_along_dim(best // rings.ANGLES, 2)
        return self.maps[frames, hands * rings.ANGLES + best % rings.ANGLES]


def posed_banks(bank: Tensor, patients: Tensor, axes: Tensor) -> tuple[PosedBank, PosedBank]:
    """Of `small_grey` images: one for a wide search, and one for a close look at its finds."""
    values = rings.upright(bank)
    wide, close = PosedBank(values, axes, WIDE), PosedBank(values, axes, CLOSE)
    # Some images are fairly like everyone's, and would fill every shortlist.
    some = slice(None, None, -(-len(bank) // PROBES))
    others = patients[some, None] != patients
    found = wide.similarities(wide.posed(bank[some]))
    wide.usual = close.usual = (found * others).sum(0) / others.sum(0).clamp(min=1)
    return wide, close


def _frames(grid: Grid) -> tuple[Tensor, int]:
    """(frames, 2, 3) with the near ones first, and their count."""
    steps = torch.cartesian_prod(*[torch.arange(-5.0, 6.0)] * 3)
    centres = grid.step * steps[:, :2] @ torch.tensor([[1, 0], [0.5, 0.75**0.5]])
    zooms = ZOOM_STEP * steps[:, 2:]
    frames = affine(torch.zeros(len(steps)), zooms.exp().expand(-1, 2), centres)
    sizes = torch.cat([centres.norm(dim=1, keepdim=True), zooms.abs()], 1)
    is_near, is_tried = ((sizes[:, None] <= torch.tensor(x)).all(2).any(1) for x in (NEAR, FAR))
    return torch.cat([frames[is_near], frames[is_tried & ~is_near]]), int(is_near.sum())
