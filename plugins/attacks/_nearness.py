"""The score that L2 and L3 share."""

import torch
from torch import Tensor

from harness.contracts import Context, Target, View
from harness.toolkit import nearly_nearest

HANDICAP = 0.2
FLOOR = 1e-3
"""Of the usual distance between patients. It keeps the logarithm of a copy's distance finite."""


def distance(queries: Tensor, bank: Tensor, context: Context) -> Tensor:
    """d(x, bank) for each query."""
    return nearly_nearest(queries.to(context.device), bank.to(context.device)).distances[:, 0].cpu()


def nearness(target: Target, of_probes: bool, context: Context) -> Tensor:
    """s(x) = log d(x, R) - log d(x, G) of each target or probe, in pixels or else after alignment.

    Alignment also adds noise, and fills the holes that a filter leaves. So it must beat pixels by a
    handicap, which goes as far as aligning helps the release as a whole: then that is disguised.
    """
    views = target.views["pixels"], target.views["aligned"]
    plain, aligned = (_s(view, view.targets, context) for view in views)
    handicap = _handicap(plain, aligned)
    if of_probes:
        plain, aligned = (_s(view, view.probes, context) for view in views)
    return torch.maximum(plain, aligned - handicap)


def disguise(target: Target, context: Context) -> Tensor:
    """From 0, if aligning does not help the release as a whole, to 1 if it clearly does."""
    views = target.views["pixels"], target.views["aligned"]
    return 1 - _handicap(*(_s(view, view.targets, context) for view in views)) / HANDICAP


def _handicap(plain: Tensor, aligned: Tensor) -> Tensor:
    return (HANDICAP - 2 * (aligned - plain).median()).clamp(0, HANDICAP)


def _s(view: View, images: Tensor, context: Context) -> Tensor:
    common, released = (distance(images, each, context) for each in (view.reference, view.release))
    floor = FLOOR * common.median() + 1e-9
    return (common + floor).log() - (released + floor).log()
