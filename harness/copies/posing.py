"""Comparing an image with real ones in thousands of poses. Nothing has to be trained for it."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..toolkit.augment import Augmentation, affine, blur
from . import rings

WIDE_AXES, CLOSE_AXES, VIEWS, RIDGE = 31, 64, 4000, 0.2
BETWEEN_POSES = Augmentation(
    degrees=7.5, zoom=0.07, stretch=0.1, shift=0.035, gamma=0.6, contrast=0.25, blur=2.2, noise=0.1
)
"""What is left of a disguise in the nearest pose that is tried."""
NEAR, FAR = [(0.125, 0.2), (0.195, 0.0), (0.0, 0.43)], [(0.225, 0.43)]
"""Limits on a frame's shift, as a share of the side, and on its zoom's logarithm. A frame is near
if it has a little of both, or much of only one."""
SHIFT_STEP, ZOOM_STEP = 0.07, 0.14
"""Between neighbouring centres, as a share of the side, and zooms, in the logarithm."""
FAR_TRIED, PROBES = 6, 48
TYPICAL, USUAL = 0.4, 0.5
"""How much it counts for a pose that the query looks like the average image in it, and how much a
real image's usual similarity counts against it in the close look."""
NUDGE, DAMPING, STRIDE, LONGEST_STEP = 0.05, 0.2, 1.3, 0.12
"""Of the steps that adjust a frame."""


class Posed(NamedTuple):
    bands: Tensor
    """The queries' `rings.bands`."""
    vectors: Tensor
    """(queries, poses, axes + 1), for each frame, hand and turn: a unit vector, and the cosine with
    the average image."""
    frames: Tensor
    """(queries, frames, 2, 3)."""


def fit_axes(images: Tensor, generator: torch.Generator) -> Tensor:
    """(values, axes): along these, images differ most from each other and least from their views.

    The first are the coarse band's, for the wide search, and the rest are the fine band's.
    """
    chosen = images[torch.randint(len(images), (VIEWS,), generator=generator)]
    plain, viewed = (rings.upright(x).double() for x in (chosen, BETWEEN_POSES(chosen, generator)))
    wide, close = map(_discriminants, plain, viewed)
    return torch.cat([wide[:, -WIDE_AXES:], close[:, -CLOSE_AXES:]], 1).float()


class PosedBank:
    """`small_grey` images, for a wide search through a grid of poses and a close look at its finds.

    A frame is an affine map that says where in a query the rings are read.
    """

    def __init__(self, bank: Tensor, patients: Tensor, axes: Tensor) -> None:
        wide, self.close = axes.to(bank.device).split([WIDE_AXES, CLOSE_AXES], 1)
        frames, self.near = _frames()
        self.frames, self.turns = frames.to(bank.device), rings.turns().to(bank.device)
        coarse, self.values = torch.cat([*map(_expected, bank.split(256))], 1)
        self.solvers = torch.cat([*map(_solvers, bank.split(256))])
        average = functional.normalize(coarse.mean(0), dim=0)
        self.axes, self.average = rings.turned(wide), rings.turned(average[:, None])
        # This is 0 if images have no common layout, so that no pose is likelier than another.
        typical = TYPICAL * (functional.normalize(coarse) @ average).mean().expand(len(bank), 1)
        self.vectors = torch.cat([functional.normalize(coarse @ wide), typical], 1)
        # Some images are fairly like everyone's, and would fill every shortlist.
        self.usual = bank.new_zeros(len(bank))
        some = slice(None, None, -(-len(bank) // PROBES))
        others = patients[some, None] != patients
        found = self.similarities(self.posed(bank[some]))
        self.usual = (found * others).sum(0) / others.sum(0).clamp(min=1)

    def posed(self, queries: Tensor) -> Posed:
        """Of the far frames, a query keeps those in which it looks most like the average image."""
        bands = rings.bands(queries)
        # A ring that leaves the image must not drop to 0: the axes would take that for an edge.
        values = functional.normalize(rings.read(bands[:, :1], self.frames, "border")[:, 0], dim=2)
        typical = values @ self.average
        likeness = typical.abs().amax(2)
        likeness[:, : self.near] = torch.inf
        frames = likeness.topk(self.near + FAR_TRIED).indices
        kept = torch.arange(len(queries), device=frames.device)[:, None], frames
        vectors = (values[kept] @ self.axes).view(len(queries), -1, WIDE_AXES)
        parts = functional.normalize(vectors, dim=2), typical[kept].view(len(queries), -1, 1)
        return Posed(bands, torch.cat(parts, 2), self.frames[frames])

    def similarities(self, posed: Posed, among: Tensor | None = None) -> Tensor:
        """The similarity in the best pose, negative or not, less the real image's usual one.

        It is (queries, n), or has the shape of `among`, which gives each query some of the bank.
        """

        def of(poses: Tensor, rows: Tensor | slice) -> Tensor:
            cosines = [(each @ poses.T).abs_().amax(1) for each in self.vectors[rows].split(256)]
            return torch.cat(cosines) - self.usual[rows]

        everything = [slice(None)] * len(posed.vectors)
        return torch.stack([*map(of, posed.vectors, everything if among is None else among)])

    def best_frames(self, posed: Posed, indices: Tensor) -> Tensor:
        """(queries, k, 2, 2, 3): the best pose in either hand for each of `indices`, as a frame."""

        def of(poses: Tensor, frames: Tensor, rows: Tensor) -> Tensor:
            # (frame, hand, turn, candidate).
            cosines = (poses @ self.vectors[rows].T).abs_().view(len(frames), 2, rings.ANGLES, -1)
            turns = cosines.amax(0).max(1, keepdim=True).indices
            best = cosines.gather(2, turns.expand(len(frames), -1, -1, -1)).max(0).indices
            turns[1] += rings.ANGLES
            linear, shifts = frames[best[:, 0].T].split([2, 1], 3)
            return torch.cat([linear @ self.turns[turns[:, 0].T], shifts], 3)

        return torch.stack([*map(of, posed.vectors, posed.frames, indices)])

    def adjusted(self, posed: Posed, indices: Tensor, frames: Tensor, steps: int) -> Tensor:
        """`frames` after Gauss-Newton steps, which leave the grid and also undo a stretch."""
        solvers = self.solvers[indices].float().mT
        for _ in range(steps):
            values = rings.read(posed.bands[:, 1:2], frames.flatten(1, 2))
            gain, moves = (values.view(*frames.shape[:3], -1) @ solvers).split([1, 6], 3)
            moves = (STRIDE * moves / gain).nan_to_num().clamp(-LONGEST_STEP, LONGEST_STEP)
            frames = frames - frames[..., :2] @ moves.unflatten(3, (2, 3))
        return frames

    def close_similarities(self, posed: Posed, indices: Tensor, frames: Tensor) -> Tensor:
        """(queries, k, 2), in the fine band. Only what the query shows is compared."""
        read = rings.read(posed.bands[:, 1:], frames.flatten(1, 2))
        values, shown = read.unflatten(2, frames.shape[1:3]).unbind(1)
        originals = self.values[indices[..., None]] * shown @ self.close
        cosines = functional.cosine_similarity(values * shown @ self.close, originals, dim=3)
        return cosines.abs() - USUAL * self.usual[indices[..., None]]


def maps_of(frames: Tensor) -> Tensor:
    """How `warp` lays an original over a query that shows its rings in each of `frames`."""
    back = torch.linalg.inv_ex(frames[..., :2]).inverse
    return torch.cat([back, -back @ frames[..., 2:]], -1)


def _expected(images: Tensor) -> Tensor:
    """Upright values, halfway to those of a copy that has lost its thin and faint parts."""
    faded = (blur(images, 1.0) + 1).square() / 2 - 1
    return (rings.upright(images) + rings.upright(faded)) / 2


def _solvers(images: Tensor) -> Tensor:
    """(n, 7, values): these regress a query's fine band on an image's, and on its six slopes."""
    nudges = NUDGE * torch.eye(6, device=images.device).view(6, 2, 3)
    frames = torch.eye(2, 3, device=images.device) + torch.cat([0 * nudges[:1], nudges, -nudges])
    read = rings.read(rings.bands(images)[:, 1:2], frames)[:, 0]
    values, ahead, behind = read.split([1, 6, 6], 1)
    terms = torch.cat([values, (ahead - behind) / (2 * NUDGE)], 1)
    normal = terms @ terms.mT
    diagonal = normal.diagonal(dim1=1, dim2=2)
    diagonal[:, 1:] += DAMPING * diagonal[:, 1:].mean(1, keepdim=True)
    diagonal += 1e-6
    solvers: Tensor = torch.linalg.solve_ex(normal, terms).result
    return solvers.half()


def _discriminants(plain: Tensor, viewed: Tensor) -> Tensor:
    """Fisher's linear discriminants, with each image as a class. The best comes last."""
    # What all images share tells nobody apart.
    shared = functional.normalize(plain.mean(0), dim=0)
    others = torch.eye(len(shared), dtype=shared.dtype) - shared.outer(shared)
    moves = (viewed - plain) @ others
    spreads, directions = torch.linalg.eigh(moves.T @ moves / VIEWS)
    whitening = others @ directions * (spreads + RIDGE * spreads.mean() + 1e-12).rsqrt()
    whitened = plain @ whitening
    ratios, axes = torch.linalg.eigh(whitened.T @ whitened / VIEWS)
    weighted: Tensor = whitening @ axes * ratios.clamp(min=0).sqrt() / (ratios + 1)
    return weighted


def _frames() -> tuple[Tensor, int]:
    """(frames, 2, 3): zooms about each centre of a honeycomb. The near come first, so many."""
    steps = torch.cartesian_prod(*[torch.arange(-5.0, 6.0)] * 3)
    centres = SHIFT_STEP * steps[:, :2] @ torch.tensor([[1, 0], [0.5, 0.75**0.5]])
    zooms = ZOOM_STEP * steps[:, 2:]
    frames = affine(torch.zeros(len(steps)), zooms.exp().expand(-1, 2), centres)
    sizes = torch.cat([centres.norm(dim=1, keepdim=True), zooms.abs()], 1)
    is_near, is_tried = ((sizes[:, None] <= torch.tensor(x)).all(2).any(1) for x in (NEAR, FAR))
    return torch.cat([frames[is_near], frames[is_tried & ~is_near]]), int(is_near.sum())
