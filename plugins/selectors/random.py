from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Candidates, Context, Selector, hookimpl


@dataclass(frozen=True)
class Random(Selector):
    """Picks images at random, none of them twice."""

    def select(self, candidates: Candidates, size: int, context: Context) -> Tensor:
        return torch.randperm(len(candidates), generator=context.generator())[:size]


@hookimpl
def register_plugins() -> list[type]:
    return [Random]
