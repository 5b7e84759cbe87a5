"""For any image, the real images that it might be a disguised copy of."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from ..contracts import Context, State
from ..toolkit.augment import blur
from ..toolkit.registration import Fit, Level, prepare, register, search
from ..toolkit.shortlist import nearly_nearest
from .lookup import EncodedBank
from .posing import PosedBank, maps_of
from .rings import blanks
from .threads import side_by_side

SHORTLIST, REFINED, PATIENTS = 28, 16, 7
ROUGH, COARSE, FINE = Level(10, 0.4, 0), Level(16, 0.7, 9), Level(32, 0.9, 3)
TO_WIDE, TO_CLOSE, TURNED_ROUND = 1024, 128, 2
"""How many originals go on to the wide search, to the close look, and on in both hands."""
CLOSE_LOOKS = (2, 32), (2, REFINED)
"""How many steps adjust the poses at each look, and how many originals are kept after it."""
POSED = Level(20, 0.7, 2)
"""A pose that was searched for is nearly right, so it takes a finer image and fewer steps."""
QUERIES_AT_ONCE, LOOKED_UP_AT_ONCE, SHARES_A_THREAD = 16, 128, 4
BLACK = -0.8
MOST_STRETCH = 3.0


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

    A query's possible originals are shortlisted by the `encoder`, or along `axes` in every pose.
    Given both, the encoder only narrows the bank down. Registration then measures how much of the
    query each original explains.
    """

    def __init__(
        self,
        bank: Tensor,
        patients: Tensor,
        encoder: State,
        inside: Tensor,
        context: Context,
        axes: Tensor | None = None,
    ) -> None:
        self.context = context
        self.bank, self.patients = bank.to(context.device), patients.to(context.device)
        self.encoded = None if encoder is None else EncodedBank(bank, encoder, inside, context)
        self.posed = None if axes is None else PosedBank(self.bank, self.patients, axes)
        levels = (POSED, FINE) if self.posed else (ROUGH, COARSE, FINE)
        self.levels = {level: prepare(self.bank, level) for level in levels}
        self.core = core_of(inside).to(context.device)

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
            parts = [queries[rows], own[rows], plain[rows]]
            if self.encoded:
                posed = torch.cat([self.encoded.posed(each) for each in queries[rows].split(size)])
                parts += self.encoded.lookup.similarities(posed), posed
            split = zip(*(each.split(size) for each in parts), strict=True)
            return _joined(self._match(*each) for each in split)

        # Lists are read once for all the queries of a share, so those are many.
        share = max(size, LOOKED_UP_AT_ONCE if self.encoded and self.encoded.lookup.lists else 0)
        with side_by_side(device) as (on_threads, threads):

            def match_shares(rows: range) -> list[Tensor]:
                shares = (rows[start : start + share] for start in range(0, len(rows), share))
                return _joined(on_threads(match, shares))

            together = share * threads * SHARES_A_THREAD
            parts = self.context.batched("matches", match_shares, len(queries), together)
            return Matches(*_joined(parts))

    def _match(
        self, queries: Tensor, own: Tensor, plain: Tensor, *encoded: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`encoded` is the encoder's similarities and its vectors, if there is one."""
        counted = content(queries, self.core)
        if self.posed:
            blank, dense = blanks(queries)
            counted = self.core.float().lerp(counted * (1 - blank), dense)
        queries = torch.cat([queries, counted], 1)
        shortlist, level = (self._by_poses, POSED) if self.posed else (self._by_encoder, COARSE)
        indices, maps = shortlist(queries, own, *encoded)
        # The nearest in pixels always gets its chance, so a plain copy never hangs on a shortlist.
        indices = torch.cat([indices, plain], 1)
        maps = torch.cat([maps, torch.eye(2, 3).to(maps).expand(len(queries), 1, 2, 3)], 1)
        indices, _, maps = self._narrow(queries, indices, maps, level, PATIENTS + 1)
        return self._narrow(queries, indices, maps, FINE, PATIENTS)

    def _by_encoder(self, queries: Tensor, own: Tensor, *encoded: Tensor) -> tuple[Tensor, Tensor]:
        assert self.encoded
        similarities, vectors = encoded
        indices = self._likeliest(similarities, None, own, SHORTLIST)
        indices, maps = _both_ways(indices, self.encoded.best_maps(vectors, indices), PATIENTS)
        indices, _, maps = self._narrow(queries, indices, maps, ROUGH, REFINED)
        return indices, maps

    def _by_poses(self, queries: Tensor, own: Tensor, *encoded: Tensor) -> tuple[Tensor, Tensor]:
        assert self.posed
        among = self._likeliest(encoded[0], None, own, TO_WIDE) if encoded else None
        posed = self.posed.posed(queries[:, :1])
        indices = self._likeliest(self.posed.similarities(posed, among), among, own, TO_CLOSE)
        frames = self.posed.best_frames(posed, indices)
        rows = torch.arange(len(queries), device=own.device)[:, None]
        for steps, count in CLOSE_LOOKS:
            frames = self.posed.adjusted(posed, indices, frames, steps)
            by_hand = self.posed.close_similarities(posed, indices, frames)
            kept = rows, _most_alike(by_hand.amax(2), self.patients[indices], own, count)
            indices, by_hand, frames = indices[kept], by_hand[kept], frames[kept]
        frames = frames.take_along_dim(by_hand.argsort(2, descending=True)[..., None, None], 2)
        return _both_ways(indices, maps_of(frames).transpose(1, 2), TURNED_ROUND)

    def _likeliest(
        self, similarities: Tensor, among: Tensor | None, own: Tensor, count: int
    ) -> Tensor:
        """Indices into the bank. The columns of `similarities` are those `among`, or all of it."""
        patients = self.patients.expand_as(similarities) if among is None else self.patients[among]
        columns = _most_alike(similarities, patients, own, count)
        return columns if among is None else among.gather(1, columns)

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
        if self.posed and level == FINE:
            residuals = _without_smears(residuals, fit.maps.view_as(maps))
        kept = _best(residuals, self.patients[indices], keep)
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


def _without_smears(residuals: Tensor, maps: Tensor) -> Tensor:
    """A fit that smears its original out along one axis counts as no better than the best other.

    Any edge then becomes a stripe, and would explain a cut across a stack of unrelated images.
    """
    (a, b), (c, d) = maps[..., :2].permute(2, 3, 0, 1)
    size, area = a * a + b * b + c * c + d * d, (a * d - b * c).abs()
    is_smear = size > (MOST_STRETCH + 1 / MOST_STRETCH) * area
    others = torch.where(is_smear, residuals.amax(1, keepdim=True), residuals)
    return residuals.maximum(others.amin(1, keepdim=True))


def _joined(parts: Iterable[Sequence[Tensor]]) -> list[Tensor]:
    return [torch.cat(each).cpu() for each in zip(*parts, strict=True)]


def _both_ways(indices: Tensor, maps: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Bodies are nearly symmetric, so the first `count` are tried in the other hand too."""
    better, worse = maps.unbind(1)
    return torch.cat([indices, indices[:, :count]], 1), torch.cat([better, worse[:, :count]], 1)


def _most_alike(similarities: Tensor, patients: Tensor, own: Tensor, count: int) -> Tensor:
    """The `_best` columns, without each query's `own` patient."""
    return _best(-similarities.masked_fill(own[:, None] == patients, -9), patients, count)


def _best(costs: Tensor, patients: Tensor, count: int) -> Tensor:
    """Columns: the cheapest of each of seven patients, in order, and then the cheapest others."""
    open_costs, rest, picks, count = costs.clone(), costs.clone(), [], min(count, costs.shape[1])
    for _ in range(min(PATIENTS, count)):
        picks.append(open_costs.argmin(1, keepdim=True))
        open_costs.masked_fill_(patients == patients.gather(1, picks[-1]), torch.inf)
        rest.scatter_(1, picks[-1], torch.inf)
    return torch.cat([*picks, rest.topk(count - len(picks), largest=False).indices], 1)
