"""The audit's search for pieces, with a bar that the real images set among themselves."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt
import torch

from ..contracts import Context
from ..contracts.record import record
from ..toolkit.pieces import Grey, PieceSearch
from .originals import UNREAD, have_content

Floats = npt.NDArray[np.float64]

STRANGERS = 100, 300
"""The fewest, which is for large images, and the most."""
COMMON, USUAL = 0.7, 0.9
"""Two quantiles of the strangers' scores. Lower ones only show how often nothing was found."""
STEPS, GROWTH, MANY = 4.0, 0.4, 500
"""The margin, in steps from the first quantile to the second on Fisher's scale. It grows with the
logarithm of the count of images past `MANY`."""
LEAST_STEP = 0.075
LOWEST_BAR, HIGHEST_BAR = 0.75, 0.95
PLANTED, LEAST_FOUND = 20, 0.5
"""A search that traces half of all pieces finds at least one of five in 97% of sets."""

QUERY, SCORE, IMAGE, HERE, THERE = 0, 1, 2, slice(3, 11), slice(11, 19)
"""The columns of a table of pieces."""


@record
class FoundPieces:
    table: Floats
    """Each synthetic picture's best piece, and any further ones that could pass a bar."""
    strangers: Floats
    """The scores of real images among the other patients."""
    planted: Floats
    """The scores with which planted pieces were traced to their patients."""


def find_pieces(
    context: Context, real: Sequence[Grey], patients: npt.NDArray[Any], made: Sequence[Grey]
) -> FoundPieces:
    search, rng = PieceSearch(real, patients, context=context), context.rng()
    count = int(np.clip(STRANGERS[1] * 512**2 / real[0].size, *STRANGERS))
    read = real[: (patients != UNREAD).sum()]
    chosen = rng.permutation(np.flatnonzero(have_content(read)))[:count].tolist()
    own = [int(patients[each]) for each in chosen]
    strangers = _table(context, search, [real[each] for each in chosen], own, "strangers")
    hosts = [_planted(real[each], rng) for each in chosen[:PLANTED]]
    planted = _table(context, search, hosts, None, "planted")
    whose = patients[planted[:, IMAGE].astype(int)]
    traced = planted[whose == np.array(own)[planted[:, QUERY].astype(int)]]
    return FoundPieces(
        _table(context, search, made, None, "made"),
        best_of_each(strangers, len(chosen))[:, SCORE],
        best_of_each(traced, len(hosts))[:, SCORE],
    )


def bar_for(strangers: Floats, searched: int) -> float:
    """The score from which a piece is a copy, if so many images are searched.

    It stands a margin above what nine in ten strangers stay under, and not above the highest of
    them, since real data holds people under two ids.
    """
    common, usual = np.arctanh(np.quantile(strangers, [COMMON, USUAL]))
    margin = max(LEAST_STEP, usual - common) * (STEPS + GROWTH * math.log(max(1, searched / MANY)))
    return float(np.clip(np.tanh(usual + margin), LOWEST_BAR, HIGHEST_BAR))


def best_of_each(table: Floats, count: int) -> Floats:
    """One row for each of `count` queries, which is all 0 if it has no piece."""
    best = np.zeros((count, table.shape[1]))
    for row in table[table[:, SCORE].argsort()]:
        best[int(row[QUERY])] = row
    return best


def _table(
    context: Context, search: PieceSearch, queries: Sequence[Grey], own: list[int] | None, name: str
) -> Floats:
    # An unread picture may be a real image's twin, which would raise the bar and hide the planted.
    never = [UNREAD] * bool(name != "made" and UNREAD in search.patients)

    def batch(rows: range) -> Floats:
        part = slice(rows.start, rows.stop)
        found = [
            [query, piece.score, piece.image, *piece.here.ravel(), *piece.there.ravel()]
            for query, pieces in enumerate(
                search.pieces_in_each(queries[part], own and own[part], never), rows.start
            )
            for rank, piece in enumerate(pieces)
            if rank == 0 or piece.score >= LOWEST_BAR
        ]
        return np.array(found, np.float64).reshape(-1, THERE.stop)

    return np.concatenate(
        list(context.batched(name, batch, len(queries), 64 * torch.get_num_threads()))
    )


def _planted(image: Grey, rng: np.random.Generator) -> Grey:
    """Mirrored, cropped if it is not tiny, in another tone, with noise, and set in a frame."""
    cut = len(image) // 4 if len(image) >= 96 else 0
    part = image[cut // 2 :, cut:][:, ::-1]
    values = 255 * (part / 255) ** rng.uniform(0.8, 1.25) + rng.normal(0, 2, part.shape)
    top, left = (int(each) for each in rng.integers(0, max(2, len(image) // 3), 2))
    shades = np.rint(values).clip(0, 255).astype(np.uint8)
    return cv2.copyMakeBorder(shades, top, 4, left, 4, cv2.BORDER_CONSTANT, value=(128,))
