"""Searching the real images for partial copies: crops, pasted patches and tiles of a sheet.

A pair's gap is 1 minus the score of its piece.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from ..contracts import Context, ImageSet, Suspects
from ..contracts.record import record
from ..engine.task import stage
from ..release.pool import Pool
from ..toolkit.pieces import Grey, PieceSearch, as_grey
from .calibration import LOWEST_SCORE, for_pieces
from .found import Found
from .whole import everyone

STRANGERS = 100, 300
"""The fewest, which is for large images, and the most."""
PLANTED = 20
LEAST_CONTENT = 0.3
UNREAD = -2
"""The patient of every real picture that the loader passed over, since theirs are a guess."""


@record
class Rehearsal:
    """The gaps that the search finds for images whose truth is known."""

    strangers: Tensor
    """Of some real images to other patients' images."""
    planted: Tensor
    """Of pieces of some of those to their own patients' images."""


@stage("partial", cpu_only=True, seeded_as="detail")
def rehearse(context: Context, suspects: Suspects, dev: ImageSet) -> Rehearsal:
    return _rehearsed(context, _search(suspects, dev, context))


@stage("partial", cpu_only=True, seeded_as="detail")
def find_in_pool(
    context: Context, suspects: Suspects, dev: ImageSet, rehearsal: Rehearsal, pool: Pool
) -> Found:
    return _find(context, _search(suspects, dev, context), rehearsal, as_grey(pool.pixels))


@stage("partial", cpu_only=True, seeded_as="detail")
def find_in_pictures(
    context: Context,
    originals: Sequence[Grey],
    patients: Tensor,
    numbers: Tensor,
    pictures: Sequence[Grey],
) -> Found:
    """Both steps at once, since large images take long to index."""
    search = PieceSearch(originals, patients.numpy(), context=context)
    found = _find(context, search, _rehearsed(context, search), pictures)
    return replace(found, patients=numbers[found.originals])


def have_content(images: Sequence[Grey]) -> npt.NDArray[np.bool_]:
    """False for an image that is nearly empty beside the others, as a scan's first slices are."""
    coarse = (cv2.resize(each, (16, 16), interpolation=cv2.INTER_AREA) for each in images)
    spread = np.array([each.std() for each in coarse])
    return np.asarray(spread >= LEAST_CONTENT * np.quantile(spread if images else 0, 0.75))


def _search(suspects: Suspects, dev: ImageSet, context: Context) -> PieceSearch:
    def indexed() -> PieceSearch:
        real = everyone(suspects, dev)
        return PieceSearch(as_grey(real.pixels), real.patients.numpy(), context=context)

    return context.once("index", suspects, indexed)


def _rehearsed(context: Context, search: PieceSearch) -> Rehearsal:
    real, patients, rng = search.images, torch.from_numpy(search.patients), context.rng()
    count = int(np.clip(STRANGERS[1] * 512**2 / real[0].size, *STRANGERS))
    read = real[: (search.patients != UNREAD).sum()]
    chosen = rng.permutation(np.flatnonzero(have_content(read)))[:count].tolist()
    queries, own = [real[each] for each in chosen], patients[chosen]
    images, _, gaps, _ = _pairs(context, search, "strangers", queries, own.tolist())
    strangers = _least_of_each(images, gaps, len(queries))
    hosts = [_planted(each, rng) for each in queries[:PLANTED]]
    images, originals, gaps, _ = _pairs(context, search, "planted", hosts)
    traced = patients[originals] == own[images]
    return Rehearsal(strangers, _least_of_each(images[traced], gaps[traced], len(hosts)))


def _find(
    context: Context, search: PieceSearch, rehearsal: Rehearsal, pictures: Sequence[Grey]
) -> Found:
    images, originals, gaps, regions = _pairs(context, search, "made", pictures)
    threshold = for_pieces(rehearsal.strangers, len(pictures))
    return Found(
        images,
        originals,
        torch.from_numpy(search.patients)[originals],
        gaps / threshold,
        rehearsal.strangers / threshold,
        threshold,
        regions,
        rehearsal.planted / threshold,
    )


def _pairs(
    context: Context,
    search: PieceSearch,
    name: str,
    queries: Sequence[Grey],
    own: list[int] | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Images, originals, gaps and regions: each query's best piece, and any possible copies."""
    # An unread picture may be a real image's twin, which would skew the threshold and the test.
    never = [UNREAD] * bool(name != "made" and UNREAD in search.patients)

    def batch(rows: range) -> Tensor:
        part = slice(rows.start, rows.stop)
        found = [
            [query, piece.image, 1 - piece.score, *piece.here.ravel(), *piece.there.ravel()]
            for query, pieces in enumerate(
                search.pieces_in_each(queries[part], own and own[part], never), rows.start
            )
            for rank, piece in enumerate(pieces)
            if rank == 0 or piece.score >= LOWEST_SCORE
        ]
        return torch.tensor(found, dtype=torch.float64).reshape(-1, 19)

    size = 64 * torch.get_num_threads()
    table = torch.cat(list(context.batched(name, batch, len(queries), size)))
    return table[:, 0].long(), table[:, 1].long(), table[:, 2], table[:, 3:].reshape(-1, 2, 4, 2)


def _least_of_each(images: Tensor, gaps: Tensor, count: int) -> Tensor:
    """The least gap of each of `count` images, which is 1 for one that has no piece."""
    return gaps.new_ones(count).scatter_reduce(0, images, gaps, "amin")


def _planted(image: Grey, rng: np.random.Generator) -> Grey:
    """Mirrored, cropped if it is not tiny, in another tone, with noise, and set in a frame."""
    cut = len(image) // 4 if len(image) >= 96 else 0
    part = image[cut // 2 :, cut:][:, ::-1]
    values = 255 * (part / 255) ** rng.uniform(0.8, 1.25) + rng.normal(0, 2, part.shape)
    top, left = (int(each) for each in rng.integers(0, max(2, len(image) // 3), 2))
    shades = np.rint(values).clip(0, 255).astype(np.uint8)
    return cv2.copyMakeBorder(shades, top, 4, left, 4, cv2.BORDER_CONSTANT, value=(128,))
