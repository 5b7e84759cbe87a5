"""The points of all real images in an inverted file, at 16 bytes each."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import torch

from .faiss_process import FaissProcess
from .keypoints import FIRST_LEVEL, LENGTH, Points

Indices = npt.NDArray[np.int64]

LEVELS = 2
"""For each halving of a real image's size."""
A_LIST, PROBED = 250, 10
"""About how many points share a list, and how many lists are read for each point of a query."""
MOST_BITS = 8
"""There are 4 to this power lists at most."""
LEAST_TO_TRAIN, MOST_TO_TRAIN = 1000, 20_000
FIELDS = {"rank": 23, "x": 14, "y": 14, "level": 4, "turn": 8}
"""A point's id holds all that is known of it, in so many bits each. `rank` is its image's place in
the order of patients, so that a patient's points are one range of ids."""
SHAPE = tuple(2**bits for bits in FIELDS.values())


class Hits(NamedTuple):
    """The nearest real points of each point of a query, all (points, neighbours)."""

    distances: npt.NDArray[Any]
    """Squared, nearest first."""
    images: Indices
    """-1 where there were too few."""
    places: npt.NDArray[Any]
    arrows: npt.NDArray[Any]

    def take(self, index: Any) -> "Hits":
        return Hits(*(each[index] for each in self))


class PointIndex:
    """`sample` shows what points are like, of which there will be about `count`."""

    def __init__(self, sample: Points, count: int, patients: Indices, longest_side: int) -> None:
        self.order = np.argsort(patients, kind="stable")
        self.ranks, self.sorted_patients = np.argsort(self.order), patients[self.order]
        self.unit = longest_side / SHAPE[1]
        vectors = sample.take(np.s_[:: 1 + len(sample.places) // MOST_TO_TRAIN]).vectors
        # The quantisers cannot be trained on a handful of points.
        noise = np.random.default_rng(0).normal(0, LENGTH**-0.5, (LEAST_TO_TRAIN, LENGTH))
        vectors = np.concatenate([vectors, noise[len(vectors) :]], dtype=np.float32)
        bits = int(np.clip(round(math.log(1 + count / A_LIST, 4)), 1, MOST_BITS))
        self.index = FaissProcess(torch.get_num_threads())
        self.index.call("train", f"IMI2x{bits},PQ{LENGTH // 2}x4fs", vectors)

    def add(self, points: Points, images: Indices) -> None:
        """`images` says whose each point is."""
        fields = [
            self.ranks[images],
            np.rint(points.places.real / self.unit),
            np.rint(points.places.imag / self.unit),
            np.rint(LEVELS * np.log2(FIRST_LEVEL * np.abs(points.arrows))),
            np.rint(np.angle(points.arrows) / math.tau * SHAPE[4]) % SHAPE[4],
        ]
        ids = np.zeros(len(images), np.int64)
        for values, size in zip(fields, SHAPE, strict=True):
            ids = ids * size + values.astype(np.int64).clip(0, size - 1)
        self.index.call("add", points.vectors, ids)

    def nearest(self, points: Points, count: int, without: Sequence[int] = ()) -> Hits:
        """Among the points of all patients but those `without`."""
        span = math.prod(SHAPE[1:])
        ranges = (span * self.sorted_patients.searchsorted([each, each + 1]) for each in without)
        barred = [each.tolist() for each in ranges]
        distances, ids = self.index.call("search", points.vectors, count, PROBED, barred)
        rest, fields = np.maximum(ids, 0), []
        for size in reversed(SHAPE):
            rest, values = np.divmod(rest, size)
            fields.append(values)
        turn, level, y, x, rank = fields
        sizes = 2 ** (np.arange(SHAPE[3]) / LEVELS) / FIRST_LEVEL
        turns = np.exp(1j * math.tau * np.arange(SHAPE[4]) / SHAPE[4])
        images = np.where(ids < 0, -1, self.order[rank])
        return Hits(distances, images, self.unit * (x + 1j * y), sizes[level] * turns[turn])
