"""How alike the encoder finds a query, in its best pose, and each image of a bank."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ..toolkit.shortlist import LARGE

PROBED, ROUNDS = 12, 6
UNLIKE = -2.0
"""Under any cosine."""


class Lookup:
    """Unit vectors (n, d). Many are sorted into lists, and a pose meets only its nearest lists."""

    def __init__(self, vectors: Tensor) -> None:
        self.vectors, self.lists = vectors, list[Tensor]()
        if len(vectors) > LARGE:
            self.centres = vectors[:: round(math.sqrt(len(vectors)) / 1.5)]
            for _ in range(ROUNDS):
                sums = torch.zeros_like(self.centres).index_add_(0, self._homes(), vectors)
                self.centres = functional.normalize(sums)
            self.lists = _by_list(self._homes(), len(self.centres))

    def similarities(self, posed: Tensor) -> Tensor:
        """(queries, n) from (queries, poses, d). What no pose met is `UNLIKE`."""
        if not self.lists:
            return (posed @ self.vectors.T).amax(1)
        asked, found = posed.flatten(0, 1), posed.new_full((len(posed), len(self.vectors)), UNLIKE)
        probed = (asked @ self.centres.T).topk(PROBED, sorted=False).indices.flatten()
        for own, visits in zip(self.lists, _by_list(probed, len(self.lists)), strict=True):
            if len(own) and len(visits):
                rows = visits // PROBED
                cosines = asked.index_select(0, rows) @ self.vectors.index_select(0, own).T
                places = (rows // posed.shape[1] * len(self.vectors))[:, None] + own
                found.view(-1).scatter_reduce_(0, places.flatten(), cosines.flatten(), "amax")
        return found

    def _homes(self) -> Tensor:
        return torch.cat([(each @ self.centres.T).argmax(1) for each in self.vectors.split(4096)])


def _by_list(numbers: Tensor, count: int) -> list[Tensor]:
    """For each of `count` numbers, the places at which it stands."""
    return list(numbers.argsort(stable=True).split(numbers.bincount(minlength=count).tolist()))
