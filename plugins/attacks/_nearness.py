"""The score that L2 and L3 share."""

import torch
from torch import Tensor

from harness.contracts import Context, Target, View
from harness.toolkit import nearest

HANDICAP = 0.2
FLOOR = 1e-3
"""Of the usual distance between patients. It keeps the logarithm of a copy's distance finite."""


def distance(queries: Tensor, bank: Tensor, context: Context) -> Tensor:
    """d(x, bank) for each query."""
    return nearest(queries.to(context.device), bank.to(context.device)).distances[:, 0].cpu()


def nearness(target: Target, of_probes: bool, context: Context) -> Tensor:
    """s(x) = log d(x, R) - log d(x, G) of each target or probe, in pixels or else after alignment.

    Alignment also adds noise, and fills the holes that a filter leaves. So it must beat pixels by a
    handicap, which goes as far as aligning helps the release as a whole: then that is disguised.
    """

    def s(view: View, images: Tensor) -> Tensor:
        common, released = (
            distance(images, each, context) for each in (view.reference, view.release)
        )
        floor = FLOOR * common.median() + 1e-9
        return (common + floor).log() - (released + floor).log()

    views = target.views["pixels"], target.views["aligned"]
    plain, aligned = (s(view, view.targets) for view in views)
    handicap = (HANDICAP - 2 * (aligned - plain).median()).clamp(0, HANDICAP)
    if of_probes:
        plain, aligned = (s(view, view.probes) for view in views)
    return torch.maximum(plain, aligned - handicap)
