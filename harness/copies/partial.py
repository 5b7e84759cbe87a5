"""Searching the real images for partial copies: crops, pasted patches and tiles of a sheet.

A pair's gap is 1 minus the score of its piece.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from ..contracts import Context, ImageSet, Suspects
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


@stage("pieces", cpu_only=True, seeded_as="detail")
def pieces_of_strangers(context: Context, suspects: Suspects, dev: ImageSet) -> Tensor:
    """The gaps of some real images to other patients' images."""
    search = _search(everyone(suspects, dev), context)
    return _strangers(context, search, _chosen(search, context.rng()))


@stage("pieces", cpu_only=True, seeded_as="detail")
def find_in_pool(
    context: Context, suspects: Suspects, dev: ImageSet, strangers: Tensor, pool: Pool
) -> Found:
    search = _search(everyone(suspects, dev), context)
    return _find(context, search, strangers, as_grey(pool.pixels))


@stage("pieces", cpu_only=True, seeded_as="detail")
def find_in_pictures(
    context: Context, originals: Sequence[Grey], patients: Tensor, pictures: Sequence[Grey]
) -> Found:
    """Both steps at once, since large images take long to index, and a test with planted pieces."""
    search, rng = PieceSearch(originals, patients.numpy(), context=context), context.rng()
    chosen = _chosen(search, rng)
    strangers, sources = _strangers(context, search, chosen), chosen[:PLANTED]
    hosts = [_planted(originals[each], rng) for each in sources]
    images, whose, gaps, _ = _pairs(context, search, "planted", hosts)
    traced = patients[whose] == patients[sources][images]
    planted = least_of_each(images[traced], gaps[traced], len(hosts))
    return _find(context, search, strangers, pictures, planted)


def least_of_each(images: Tensor, gaps: Tensor, count: int) -> Tensor:
    """The least gap of each of `count` images, which is 1 for one that has no piece."""
    return gaps.new_ones(count).scatter_reduce(0, images, gaps, "amin")


def have_content(images: Sequence[Grey]) -> npt.NDArray[np.bool_]:
    """False for an image that is nearly empty beside the others, as a scan's first slices are."""
    coarse = (cv2.resize(each, (16, 16), interpolation=cv2.INTER_AREA) for each in images)
    spread = np.array([each.std() for each in coarse])
    return np.asarray(spread >= LEAST_CONTENT * np.quantile(spread if images else 0, 0.75))


def _search(real: ImageSet, context: Context) -> PieceSearch:
    return PieceSearch(as_grey(real.pixels), real.patients.numpy(), context=context)


def _chosen(search: PieceSearch, rng: np.random.Generator) -> list[int]:
    count = int(np.clip(STRANGERS[1] * 512**2 / search.images[0].size, *STRANGERS))
    read = search.images[: (search.patients != UNREAD).sum()]
    return [int(each) for each in rng.permutation(np.flatnonzero(have_content(read)))[:count]]


def _strangers(context: Context, search: PieceSearch, chosen: list[int]) -> Tensor:
    queries, own = [search.images[each] for each in chosen], search.patients[chosen]
    images, _, gaps, _ = _pairs(context, search, "strangers", queries, own.tolist())
    return least_of_each(images, gaps, len(chosen))


def _find(
    context: Context,
    search: PieceSearch,
    strangers: Tensor,
    pictures: Sequence[Grey],
    planted: Tensor | None = None,
) -> Found:
    images, originals, gaps, regions = _pairs(context, search, "made", pictures)
    threshold = for_pieces(strangers, len(pictures))
    return Found(
        images,
        originals,
        torch.from_numpy(search.patients)[originals],
        gaps / threshold,
        strangers / threshold,
        threshold,
        regions,
        None if planted is None else planted / threshold,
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


def _planted(image: Grey, rng: np.random.Generator) -> Grey:
    """Mirrored, cropped if it is not tiny, in another tone, with noise, and set in a frame."""
    cut = len(image) // 4 if len(image) >= 96 else 0
    part = image[cut // 2 :, cut:][:, ::-1]
    values = 255 * (part / 255) ** rng.uniform(0.8, 1.25) + rng.normal(0, 2, part.shape)
    top, left = (int(each) for each in rng.integers(0, max(2, len(image) // 3), 2))
    shades = np.rint(values).clip(0, 255).astype(np.uint8)
    return cv2.copyMakeBorder(shades, top, 4, left, 4, cv2.BORDER_CONSTANT, value=(128,))
