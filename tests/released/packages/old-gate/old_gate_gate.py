from dataclasses import dataclass

import torch

from harness.contracts import Candidates, Gate, hookimpl


@dataclass(frozen=True)
class OldGateGate(Gate):
    """The distance to the nearest training image, in pixels averaged down to `side`."""

    name = "old-gate"

    side: int = 16

    def fit(self, train, context):
        return self.embed(train.members.images)

    def score(self, state, images, context):
        embeddings = self.embed(images)
        distances = [torch.cdist(batch, state).amin(1) for batch in embeddings.split(1024)]
        return Candidates(torch.cat(distances), embeddings)  # A higher score is safer.

    def embed(self, images):
        return torch.nn.functional.adaptive_avg_pool2d(images, self.side).flatten(1)


@hookimpl
def register_plugins():
    return [OldGateGate]
