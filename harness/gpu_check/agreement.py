"""How far a result from the card is from the CPU's."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass

import numpy as np
import torch
from torch import Tensor

from ..contracts import State
from ..statistics.leak import Leak

TOLERANCE = 0.01
ROUNDING = 1e-6
LEAST_SCALE = 0.01
"""A figure that is nearly 0, such as a copy's distance, is held to a share of this instead."""


def difference(expected: State, found: State) -> float:
    """The largest difference in any part. It is infinite if they do not have the same form."""
    if isinstance(expected, Leak) and isinstance(found, Leak) and expected.scores and found.scores:
        # A leak's figures go by ranks, and so jump where two scores are nearly tied.
        scale = np.abs(expected.scores.values).max() or 1
        expected, found = (x.with_values(x.values / scale) for x in (expected.scores, found.scores))
    ours, theirs = list(_parts(expected)), list(_parts(found))
    if len(ours) != len(theirs):
        return math.inf
    return max(map(_difference, ours, theirs), default=0.0)


def nudge(value: State, generator: torch.Generator) -> None:
    """Change each float in its tensors by about as much as rounding does, in place."""
    for each in _parts(value):
        if isinstance(each, Tensor) and each.is_floating_point():
            each.mul_(1 + ROUNDING * torch.randn(each.shape, generator=generator))


def holds_nan(value: State) -> bool:
    return any(bool(each.isnan().any()) for each in _parts(value) if isinstance(each, Tensor))


def _difference(a: object, b: object) -> float:
    """The mean difference as a share of the typical size; of indices, the share that differ."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)):
        return 0.0 if type(a) is type(b) and a == b else math.inf
    if a.shape != b.shape or a.dtype != b.dtype or not a.isfinite().equal(b.isfinite()):
        return math.inf
    a, b = a[a.isfinite()], b[b.isfinite()]
    if not len(a):
        return 0.0
    if not a.is_floating_point() and a.dtype != torch.uint8:
        return float((a != b).double().mean())
    a, b = a.double(), b.double()
    return float((a - b).abs().mean()) / max(LEAST_SCALE, float(a.square().mean().sqrt()))


def _parts(value: State) -> Iterator[object]:
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping | list | tuple):
        for each in value.items() if isinstance(value, Mapping) else value:
            yield from _parts(each)
    elif isinstance(value, np.ndarray | float | int):
        yield torch.tensor(value)
    else:
        yield value
