"""Taking a disguise off: an image moved and toned back to the original that it was matched to."""

import torch
from torch import Tensor
from torch.nn import functional

from ..toolkit.augment import warp
from .matching import content


def restore(
    queries: Tensor, originals: Tensor, maps: Tensor, core: Tensor, filler: Tensor
) -> Tensor:
    """The `core` pixels of each query in its original's frame. `filler` shows where it has none."""
    square = functional.pad(maps, (0, 0, 0, 1))
    square[:, 2, 2] = 1
    back = torch.linalg.pinv(square)[:, :2]
    moved, known = warp(torch.cat([queries, 2 * content(queries, core) - 1], 1), back).unbind(1)
    moved, known, wanted = moved[:, core], known[:, core] > 0, originals[:, 0, core]
    return torch.where(known, toned(moved, wanted, known.float()), filler[core])


def toned(moved: Tensor, wanted: Tensor, known: Tensor) -> Tensor:
    """Rows with the gain and the level that fit the `wanted` ones best, where they are `known`."""
    weights = functional.normalize(known, p=1)

    def mean(values: Tensor) -> Tensor:
        return (values * weights).sum(1, keepdim=True)

    moved, level = moved - mean(moved), mean(wanted)
    gain = mean(moved * (wanted - level)) / (mean(moved.square()) + 1e-6)
    return level + gain * moved
