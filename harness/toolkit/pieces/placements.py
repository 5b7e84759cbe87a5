"""Where real images might lie in a query: an index of their points, and points that agree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import faiss
import numpy as np
import numpy.typing as npt

from .detail import Map
from .keypoints import LENGTH, Points, joined

Ints = npt.NDArray[np.int64]

PROBED = 8
LEAST_VOTE = 0.03
"""A match votes with how much closer it is than a point's last neighbour, and this much more."""
LEAST_TO_CLUSTER = 4000
MOST_A_GROUP = 48
"""Matches with one image. The closest are kept, since each is compared with all the others."""
TURN_OR_ZOOM, DRIFT, SLACK = 0.35, 0.2, 4.0
"""Two matches agree if their maps differ by less than the first, and one foretells the other's
place to within the second times their distance, and the third in pixels."""
SCALES = 1 / 6, 8


class Placement(NamedTuple):
    image: int
    map: Map


class PointIndex:
    """The points of all real images, in an inverted file."""

    def __init__(self, points: Sequence[Points], patients: Ints) -> None:
        self.counts = [len(each.places) for each in points]
        self.images = np.repeat(np.arange(len(points)), self.counts)
        self.patients = patients
        self.points = joined(points)
        count = len(self.images)
        lists = 1 if count < LEAST_TO_CLUSTER else round(1.5 * count**0.5)
        self.index = faiss.index_factory(LENGTH, f"IVF{lists},SQ8")
        self.index.cp.niter, self.index.cp.min_points_per_centroid = 6, 1
        if count:
            self.index.train(self.points.take(np.s_[:: max(1, count // (40 * lists))]).vectors)
        for start in range(0, count, 2**16):
            self.index.add(self.points.take(np.s_[start : start + 2**16]).vectors)

    def placements(
        self, query: Points, neighbours: int, count: int, without: Sequence[int], a_patient: int
    ) -> list[Placement]:
        """The `count` likeliest, with at most `a_patient` of each patient and none of `without`."""
        if not (len(query.places) and len(self.images)):
            return []
        forms = query, query.mirrored(), query.negative(), query.negative().mirrored()
        asked = joined(forms)
        distances, hits = self._nearest(asked, neighbours, without)
        rows, columns = np.nonzero(hits >= 0)
        hits, form = hits[rows, columns], rows // len(query.places)
        groups = self.images[hits] * len(forms) + form
        order = np.lexsort((distances[rows, columns], groups))
        ranks = np.arange(len(order)) - groups[order].searchsorted(groups[order])
        order = order[ranks < MOST_A_GROUP]
        rows, hits, groups = rows[order], hits[order], groups[order]
        ratios = distances[rows, columns[order]] / (distances[rows, -1] + 1e-9)
        votes = LEAST_VOTE + 1 - np.minimum(ratios, 1)
        here, there = asked.places[rows], self.points.places[hits]
        factors = asked.arrows[rows] / self.points.arrows[hits]
        first, second = _agreeing(groups, here, there, factors)
        support = np.bincount(first, minlength=len(groups))
        found: list[Placement] = []
        tried: set[int] = set()
        weights = (votes + np.bincount(first, votes[second], len(groups))) * (support > 0)
        for seed in np.argsort(-weights, kind="stable"):
            if len(found) == count or not weights[seed]:
                break
            image, form_number = divmod(int(groups[seed]), len(forms))
            have = sum(self.patients[each.image] == self.patients[image] for each in found)
            if groups[seed] in tried or have == a_patient:
                continue
            tried.add(groups[seed])
            agreeing = np.append(second[first == seed], seed)
            if (fitted := _fitted(there[agreeing], here[agreeing])) is not None:
                found.append(Placement(image, fitted * [[1], [-1 if form_number % 2 else 1]]))
        return found

    def _nearest(self, asked: Points, count: int, without: Sequence[int]) -> tuple[Any, Any]:
        barred = np.isin(self.patients, without)
        allowed = (
            np.packbits(np.repeat(~barred, self.counts), bitorder="little")
            if barred.any()
            else None
        )
        selector = None if allowed is None else faiss.IDSelectorBitmap(allowed)
        options = faiss.SearchParametersIVF(nprobe=PROBED, sel=selector)
        distances, hits = self.index.search(asked.vectors, count, params=options)
        return distances, hits


def _agreeing(groups: Ints, here: Any, there: Any, factors: Any) -> tuple[Ints, Ints]:
    """Pairs of matches in one of the sorted `groups` that one similarity map explains."""
    starts = groups.searchsorted(groups)
    sizes = groups.searchsorted(groups, "right") - starts
    first = np.repeat(np.arange(len(groups)), sizes)
    second = np.arange(len(first)) - np.repeat(sizes.cumsum() - sizes - starts, sizes)
    alike = np.abs(factors[second] - factors[first]) < TURN_OR_ZOOM * np.abs(factors[first])
    first, second = first[alike], second[alike]
    step = here[second] - here[first]
    foretold = (factors[first] + factors[second]) / 2 * (there[second] - there[first])
    agree = (np.abs(step - foretold) < DRIFT * np.abs(step) + SLACK) & (np.abs(step) > SLACK)
    return first[agree], second[agree]


def _fitted(there: Any, here: Any) -> Map | None:
    """A similarity map, by RANSAC."""
    source, target = (np.stack([each.real, each.imag], 1) for each in (there, here))
    fitted, _ = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=2.5, maxIters=200)
    is_sound = fitted is not None and SCALES[0] < np.hypot(*fitted[:, 0]) < SCALES[1]
    return fitted if is_sound else None
