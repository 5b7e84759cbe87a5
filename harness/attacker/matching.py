"""For any image, the real images that it might be a disguised copy of."""

from typing import NamedTuple

import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from ..contracts import Context, State
from ..toolkit.augment import affine, blur, warp
from ..toolkit.inference import in_batches
from ..toolkit.shortlist import nearly_nearest
from .encoder import load_encoder
from .lookup import Lookup
from .registration import Fit, Level, prepare, register, search

SHORTLIST, REFINED, PATIENTS = 28, 16, 7
ROUGH, COARSE, FINE = Level(10, 0.4, 0), Level(16, 0.7, 9), Level(32, 0.9, 3)
TURNS = 8
QUERIES_AT_ONCE, LOOKED_UP_AT_ONCE = 16, 256
BLACK = -0.8


class Matches(NamedTuple):
    """For each query, the best image of each of the seven patients who explain it best."""

    indices: Tensor
    """(n, 7), into the bank, best first."""
    residuals: Tensor
    """(n, 7)."""
    maps: Tensor
    """(n, 7, 2, 3), with which `warp` lays each over the query."""


class Matcher:
    """A bank of real images, as `small_grey`, to search.

    The encoder shortlists originals for a query in each of 32 poses: eight turns, mirrored or not,
    negative or not. Registration then measures how much of the query each one explains.
    """

    def __init__(
        self, bank: Tensor, patients: Tensor, encoder: State, inside: Tensor, context: Context
    ) -> None:
        self.context = context
        self.encode = load_encoder(encoder, inside, context)
        self.bank, self.patients = bank.to(context.device), patients.to(context.device)
        vectors = in_batches(self.encode, bank, Context(device=context.device))
        self.lookup = Lookup(vectors.to(context.device))
        self.levels = {level: prepare(self.bank, level) for level in (ROUGH, COARSE, FINE)}
        self.inside, self.core = inside.to(context.device), core_of(inside).to(context.device)
        turns = affine(
            360 / TURNS * torch.arange(TURNS), torch.ones(TURNS, 2), torch.zeros(TURNS, 2)
        )
        self.poses = torch.cat([turns, turns * torch.tensor([-1, 1, 1])]).to(context.device)

    @torch.no_grad()
    def match(self, queries: Tensor, own: Tensor | None = None) -> Matches:
        """Match `small_grey` images. With `own`, each one's patient is left out of its search."""
        device = self.context.device
        queries, own = queries.to(device), (torch.full((len(queries),), -1) if own is None else own)
        own = own.to(device)
        apart = own, self.patients
        plain = nearly_nearest(queries.flatten(1), self.bank.flatten(1), apart=apart).indices
        size = self.context.batch(QUERIES_AT_ONCE * (16 if device.type == "cuda" else 1))

        def match(rows: range) -> list[Tensor]:
            posed = torch.cat([self._posed(each) for each in queries[rows].split(size)])
            parts = queries[rows], own[rows], plain[rows], posed, self.lookup.similarities(posed)
            split = zip(*(each.split(size) for each in parts), strict=True)
            found = [self._match(*each) for each in split]
            return [torch.cat(each).cpu() for each in zip(*found, strict=True)]

        # Lists are read once for all the queries of a batch, so those are many.
        together = max(size, LOOKED_UP_AT_ONCE if self.lookup.lists else 0)
        parts = self.context.batched("matches", match, len(queries), together)
        return Matches(*(torch.cat(each) for each in zip(*parts, strict=True)))

    def _match(
        self, queries: Tensor, own: Tensor, plain: Tensor, posed: Tensor, similarities: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        indices, maps = self._shortlist(own, posed, similarities)
        queries = torch.cat([queries, content(queries, self.core)], 1)
        indices, _, maps = self._narrow(queries, indices, maps, ROUGH, REFINED)
        # The nearest in pixels always gets its chance, so a plain copy never hangs on the encoder.
        indices = torch.cat([indices, plain], 1)
        maps = torch.cat([maps, self.poses[0].expand(len(queries), 1, 2, 3)], 1)
        indices, _, maps = self._narrow(queries, indices, maps, COARSE, PATIENTS + 1)
        return self._narrow(queries, indices, maps, FINE, PATIENTS)

    def _posed(self, queries: Tensor) -> Tensor:
        """(queries, 32, d): the encoder's vector for each pose."""
        both = torch.stack([queries, torch.where(self.inside, -queries, -1)], 1).flatten(0, 1)
        posed = warp(both.repeat_interleave(len(self.poses), 0), self.poses.repeat(len(both), 1, 1))
        return self.encode(posed).view(len(queries), 2 * len(self.poses), -1)

    def _shortlist(self, own: Tensor, posed: Tensor, similarities: Tensor) -> tuple[Tensor, Tensor]:
        similarities = similarities.masked_fill(own[:, None] == self.patients, -9)
        everyone = self.patients.expand_as(similarities)
        indices = _best(-similarities, everyone, min(SHORTLIST, len(self.bank)))
        # (query, hand, turn, candidate), whether negative or not.
        by_pose = posed @ self.lookup.vectors[indices].mT
        of_hand, turns = by_pose.unflatten(1, (2, 2, TURNS)).amax(1).max(2)
        poses = turns + TURNS * torch.arange(2, device=turns.device)[:, None]
        better, worse = poses.gather(1, of_hand.argsort(1, descending=True)).unbind(1)
        # Bodies are nearly symmetric, so the likeliest candidates are tried both ways round.
        indices = torch.cat([indices, indices[:, :PATIENTS]], 1)
        chosen = self.poses[torch.cat([better, worse[:, :PATIENTS]], 1)]
        # A pose is orthogonal, so its transpose undoes it.
        return indices, functional.pad(chosen[..., :2].mT, (0, 1))

    def _narrow(
        self, queries: Tensor, indices: Tensor, maps: Tensor, level: Level, keep: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Fit each query's candidates at a level, and keep the best."""
        counted = functional.adaptive_avg_pool2d(queries[:, 1:], level.side)
        seen = torch.cat([prepare(queries[:, :1], level), counted.square()], 1)
        originals = self.levels[level][indices.flatten()]
        pairs = seen.repeat_interleave(indices.shape[1], 0), originals, maps.flatten(0, 1)
        fit: Fit = register(*pairs, level.steps) if level.steps else search(*pairs)
        residuals = fit.residuals.view_as(indices)
        kept = _best(residuals, self.patients[indices], min(keep, indices.shape[1]))
        rows = torch.arange(len(queries), device=kept.device)[:, None]
        return indices[rows, kept], residuals[rows, kept], fit.maps.view_as(maps)[rows, kept]


def core_of(inside: Tensor) -> Tensor:
    """The field of view without its rim, which a disguise and a mask leave in different places."""
    return torch.from_numpy(ndimage.binary_erosion(inside.cpu().numpy(), iterations=2))


def content(images: Tensor, core: Tensor) -> Tensor:
    """The `core` without the black margins that moving or cropping an image leaves, as 0 and 1."""
    in_plane = ndimage.generate_binary_structure(2, 1)[None, None]
    lit = ndimage.binary_fill_holes((blur(images, 0.7) > BLACK).cpu().numpy(), in_plane)
    kept = torch.from_numpy(ndimage.binary_erosion(lit, in_plane, iterations=2)).to(core) & core
    # In a dark image the black is part of the picture.
    enough = kept.sum((2, 3), keepdim=True) >= 0.35 * core.sum()
    return torch.where(enough, kept, core).float()


def _best(costs: Tensor, patients: Tensor, count: int) -> Tensor:
    """Columns: the cheapest of each of seven patients, in order, and then the cheapest others."""
    open_costs, rest, picks = costs.clone(), costs.clone(), []
    for _ in range(min(PATIENTS, count)):
        picks.append(open_costs.argmin(1, keepdim=True))
        open_costs.masked_fill_(patients == patients.gather(1, picks[-1]), torch.inf)
        rest.scatter_(1, picks[-1], torch.inf)
    return torch.cat([*picks, rest.topk(count - len(picks), largest=False).indices], 1)
