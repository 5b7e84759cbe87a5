"""The score that L2 and L3 share."""

import torch
from torch import Tensor

from harness.contracts import Context, Target
from harness.neighbours import nearest

FLOOR = 1e-3
"""Of the usual distance between patients. It keeps the logarithm of a copy's distance finite."""


def distance(queries: Tensor, bank: Tensor, context: Context) -> Tensor:
    """d(x, bank) for each query."""
    return nearest(queries.to(context.device), bank.to(context.device)).distances[:, 0].cpu()


def nearness(target: Target, which: str, context: Context) -> Tensor:
    """s(x) = log d(x, R) - log d(x, G) of the "targets" or "probes", at its most over the views."""
    scores = []
    for view in target.views.values():
        images = getattr(view, which)
        common, released = (
            distance(images, each, context) for each in (view.reference, view.release)
        )
        floor = FLOOR * common.median() + 1e-9
        scores.append((common + floor).log() - (released + floor).log())
    return torch.stack(scores).amax(0)
