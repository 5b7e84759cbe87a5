from dataclasses import dataclass

import torch

from harness.contracts import Space, hookimpl


@dataclass(frozen=True)
class OldSpaceSpace(Space):
    """Pixels, averaged down to `side`."""

    name = "old-space"

    side: int = 8

    def load(self, weights, context):
        return lambda images: torch.nn.functional.adaptive_avg_pool2d(images, self.side).flatten(1)


@hookimpl
def register_plugins():
    return [OldSpaceSpace]
