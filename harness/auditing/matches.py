"""What the searches found, as pairs of a synthetic picture and a real one. All of it is private."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from ..stages.duplicates import Closeness
from . import pieces
from .contents.inventory import Picture
from .originals import Original
from .plan import Case

Found = Mapping[str, Any]
"""The results of the audit's tasks."""
How = Literal["near-copy", "piece", "burned-in text"]
CLOSEST = 12
"""So many pairs of each kind that were not flagged are kept for the review."""


@dataclass(frozen=True)
class Match:
    how: How
    picture: Picture
    original: Original
    is_flagged: bool = True
    measure: float | None = None
    """A near-copy's distance, or a piece's score."""
    here: npt.NDArray[Any] | None = None
    there: npt.NDArray[Any] | None = None
    """The corners of the matched region, in the picture and in the original."""


def matches_of(case: Case, found: Found) -> list[Match]:
    """Each picture and patient once, under the plainest way in which they matched."""
    flagged: dict[tuple[int, int], Match] = {}
    others = []
    for match in [*_copies(case, found), *_pieces(case, found), *_lettering(case, found)]:
        if match.is_flagged:
            flagged.setdefault((id(match.picture), match.original.patient), match)
        else:
            others.append(match)
    named = {picture for picture, _ in flagged}
    return [*flagged.values(), *(each for each in others if id(each.picture) not in named)]


def piece_bar(case: Case, found: Found) -> float:
    return pieces.bar_for(found["found pieces"].strangers, len(case.detailed_pictures))


def _copies(case: Case, found: Found) -> Iterator[Match]:
    def searched(index: int) -> Original:
        return case.originals[int(case.split.searched[index])]

    yield from _closest(found["closeness"], case.made.pictures, searched, CLOSEST)
    if "planes" in found:
        yield from _closest(found["planes"], case.stretched_pictures, case.in_planes.__getitem__, 0)


def _closest(
    closeness: Closeness, pictures: Sequence[Picture], real: Callable[[int], Original], more: int
) -> Iterator[Match]:
    alarming = int(closeness.alarming.sum())
    for rank, index in enumerate(closeness.distances.argsort(stable=True)[: alarming + more]):
        original, distance = real(int(closeness.indices[index])), float(closeness.distances[index])
        yield Match("near-copy", pictures[int(index)], original, rank < alarming, distance)


def _pieces(case: Case, found: Found) -> Iterator[Match]:
    table, bar = found["found pieces"].table, piece_bar(case, found)
    scores = table[:, pieces.SCORE]
    for row in table[np.argsort(-scores, kind="stable")][: (scores >= bar).sum() + CLOSEST]:
        yield Match(
            "piece",
            case.detailed_pictures[int(row[pieces.QUERY])],
            case.detailed_originals[int(row[pieces.IMAGE])],
            bool(row[pieces.SCORE] >= bar),
            float(row[pieces.SCORE]),
            row[pieces.HERE].reshape(4, 2),
            row[pieces.THERE].reshape(4, 2),
        )


def _lettering(case: Case, found: Found) -> Iterator[Match]:
    for picture, here, original, there in found["lettering"]["matches"]:
        pair = case.detailed_pictures[picture], case.detailed_originals[original]
        yield Match("burned-in text", *pair, here=_corners(*here), there=_corners(*there))


def _corners(left: int, top: int, width: int, height: int) -> npt.NDArray[Any]:
    right, bottom = left + width + 2, top + height + 2
    return np.array([[left - 3, top - 3], [right, top - 3], [right, bottom], [left - 3, bottom]])
