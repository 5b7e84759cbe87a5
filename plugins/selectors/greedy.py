from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Candidates, Context, Selector, hookimpl


@dataclass(frozen=True)
class Greedy(Selector):
    """Picks the images that the gate scores as safest. Ties are broken at random."""

    def select(self, candidates: Candidates, size: int, context: Context) -> Tensor:
        shuffled = torch.randperm(len(candidates), generator=context.generator())
        return shuffled[candidates.scores[shuffled].argsort(descending=True, stable=True)[:size]]


@hookimpl
def register_plugins() -> list[type]:
    return [Greedy]
