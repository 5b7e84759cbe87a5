"""What the searches found, as pairs of a synthetic picture and a real one. All of it is private."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from ..copies.found import Found
from .case import Case
from .contents.inventory import Picture
from .originals import Original
from .plan import Discovered

How = Literal["near-copy", "piece", "same patient", "burned-in text"]
CLOSEST = 12
"""So many pairs of each kind that were not flagged are kept for the review."""


@dataclass(frozen=True)
class Match:
    how: How
    picture: Picture
    original: Original
    is_flagged: bool = True
    measure: float | None = None
    """A near-copy's distance, or the score of a piece or of the same patient."""
    here: npt.NDArray[Any] | None = None
    there: npt.NDArray[Any] | None = None
    """The corners of the matched region, in the picture and in the original."""


def matches_of(case: Case, found: Discovered) -> list[Match]:
    """Each picture and patient once, under the plainest way in which they matched."""
    flagged: dict[tuple[int, int], Match] = {}
    others = []
    for match in [*_copies(case, found), *_lettering(case, found)]:
        if match.is_flagged:
            flagged.setdefault((id(match.picture), match.original.patient), match)
        else:
            others.append(match)
    named = {picture for picture, _ in flagged}
    return [*flagged.values(), *(each for each in others if id(each.picture) not in named)]


def _copies(case: Case, found: Discovered) -> Iterator[Match]:
    searched = [case.originals[each] for each in case.split.searched.tolist()]
    yield from _closest(found.whole, case.made.pictures, searched, CLOSEST)
    if found.planes:
        yield from _closest(found.planes, case.stretched_pictures, case.in_planes, 0)
    yield from _closest(found.partial, case.detailed_pictures, case.detailed_originals, CLOSEST)
    for match in _closest(found.anew, case.made.pictures, searched, 0):
        assert match.measure is not None
        yield replace(match, how="same patient", measure=1 - match.measure * found.anew.threshold)


def _closest(
    found: Found, pictures: Sequence[Picture], originals: Sequence[Original], more: int
) -> Iterator[Match]:
    """The copies, and so many `more` pairs."""
    for pair in found.distances.argsort(stable=True)[: int(found.are_copies.sum()) + more]:
        both = pictures[int(found.images[pair])], originals[int(found.originals[pair])]
        distance = float(found.distances[pair])
        if found.regions is None:
            yield Match("near-copy", *both, distance <= 1, distance)
        else:
            score = 1 - distance * found.threshold
            yield Match("piece", *both, distance <= 1, score, *found.regions[pair].numpy())


def _lettering(case: Case, found: Discovered) -> Iterator[Match]:
    for picture, here, original, there in found.burned_in.matches:
        pair = case.detailed_pictures[picture], case.detailed_originals[original]
        yield Match("burned-in text", *pair, here=_corners(*here), there=_corners(*there))


def _corners(left: int, top: int, width: int, height: int) -> npt.NDArray[Any]:
    right, bottom = left + width + 2, top + height + 2
    return np.array([[left - 3, top - 3], [right, top - 3], [right, bottom], [left - 3, bottom]])
