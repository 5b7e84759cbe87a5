from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Candidates, Context, Gate, State, Training, hookimpl
from harness.toolkit import at_most

SIDE = 32


@dataclass(frozen=True)
class NoGate(Gate):
    """Rejects nothing: all images get the same score.

    The embeddings that a selector sees are the pixels, averaged down to at most 32 by 32.
    """

    name = "none"
    default_drop = 0.0
    reads_members = False

    def fit(self, train: Training, context: Context) -> State:
        return None

    def score(self, state: State, images: Tensor, context: Context) -> Candidates:
        return Candidates(torch.zeros(len(images)), at_most(images, SIDE).flatten(1))


@hookimpl
def register_plugins() -> list[type]:
    return [NoGate]
