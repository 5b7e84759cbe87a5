"""How alike the encoder finds a query, in its best pose, and each image of a bank."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ..contracts import Context, State
from ..toolkit.augment import affine, warp
from ..toolkit.inference import in_batches
from ..toolkit.shortlist import LARGE
from .encoder import load_encoder

TURNS = 8
PROBED, ROUNDS = 12, 6
UNLIKE = -2.0
"""Under any cosine."""


class EncodedBank:
    """A query meets it in 32 poses: eight turns, mirrored or not, and negative or not."""

    def __init__(self, bank: Tensor, encoder: State, inside: Tensor, context: Context) -> None:
        self.encode, self.inside = load_encoder(encoder, inside, context), inside.to(context.device)
        vectors = in_batches(self.encode, bank, Context(device=context.device))
        self.lookup = Lookup(vectors.to(context.device))
        turns = affine(
            360 / TURNS * torch.arange(TURNS), torch.ones(TURNS, 2), torch.zeros(TURNS, 2)
        )
        self.poses = torch.cat([turns, turns * torch.tensor([-1, 1, 1])]).to(context.device)

    def posed(self, queries: Tensor) -> Tensor:
        """(queries, 32, d): the encoder's vector for each pose."""
        both = torch.stack([queries, torch.where(self.inside, -queries, -1)], 1).flatten(0, 1)
        posed = warp(both.repeat_interleave(len(self.poses), 0), self.poses.repeat(len(both), 1, 1))
        return self.encode(posed).view(len(queries), 2 * len(self.poses), -1)

    def best_maps(self, posed: Tensor, indices: Tensor) -> Tensor:
        """(queries, 2, k, 2, 3): how `warp` lays each of `indices` over its query.

        The best pose comes first, and then the best of the other hand.
        """
        # (query, hand, turn, candidate), whether negative or not.
        by_pose = posed @ self.lookup.vectors[indices].mT
        of_hand, turns = by_pose.unflatten(1, (2, 2, TURNS)).amax(1).max(2)
        poses = turns + TURNS * torch.arange(2, device=turns.device)[:, None]
        chosen = self.poses[poses.gather(1, of_hand.argsort(1, descending=True))]
        # A pose is orthogonal, so its transpose undoes it.
        return functional.pad(chosen[..., :2].mT, (0, 1))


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
