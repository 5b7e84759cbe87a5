"""How much of an image a release leaves unexplained: the statistic of `shadow`, for L2 and L3."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from harness.contracts import Context, Observations, Target, View
from harness.toolkit import restored

from ._calibration import against_shadows
from ._nearness import disguise

WIDTH = 4
"""Of the kernel, as a multiple of the suspects' total variance."""
NOISE = 0.1
MOST_AT_ONCE = 4000
"""The work grows with the cube of the release, so a larger one is cut into equal parts."""
QUERIES = 2048


def observe_surprise(target: Target, of_probes: bool, context: Context) -> dict[str, Tensor]:
    """`surprise` in pixels and after alignment, and how far the release seems to be disguised."""
    if target.scoring > 1:
        target = replace(target, views={**target.views, "pixels": _restored_view(target)})
    views = target.views["pixels"], target.views["aligned"]
    found = [surprise(view.probes if of_probes else view.targets, view, context) for view in views]
    return {"errors": torch.stack(found), "disguise": disguise(target, context)}


def _restored_view(target: Target) -> View:
    assert target.release is not None
    plain = restored(target.release, target.suspects.targets.pixels)
    sets = target.suspects.targets, target.suspects.probes, target.suspects.reference
    targets, probes, reference = (plain.alike(each.pixels).flatten(1) for each in sets)
    return View(targets, probes, reference, (plain.release * plain.seen).flatten(1))


def calibrated(seen: Observations) -> Tensor:
    """Alignment adds noise, so that view counts only as far as the release is disguised."""
    shadows = [(a["errors"], b["errors"]) for a, b in seen.shadows]
    plain, aligned = against_shadows(seen.own["errors"], shadows)
    return torch.lerp(plain, aligned, seen.own["disguise"].to(plain))


def surprise(images: Tensor, view: View, context: Context) -> Tensor:
    """log(1 - k' (K + NOISE I)^-1 k): the variance at each image of a Gaussian process.

    K holds the Gaussian kernel between released images, and k that between them and the image. A
    nearest neighbour asks whether one released image resembles it. This asks whether any mixture of
    them does, and so finds a patient whose traits are spread over many.
    """
    width = WIDTH * float(view.targets.var(0).sum()) + 1e-9
    parts, total = math.ceil(len(view.release) / MOST_AT_ONCE), torch.zeros(len(images)).double()

    def kernel(a: Tensor, b: Tensor) -> Tensor:
        return (-torch.cdist(a, b).square() / width).exp()

    for part in context.track(range(parts)):
        released = view.release[part::parts].to(context.device, torch.float64)
        among = kernel(released, released)
        among.diagonal().add_(NOISE)
        root = torch.linalg.cholesky(among)
        for start in range(0, len(images), QUERIES):
            between = kernel(released, images[start : start + QUERIES].to(released))
            explained = torch.linalg.solve_triangular(root, between, upper=False).square().sum(0)
            total[start : start + QUERIES] += (1 - explained).clamp(min=1e-12).log().cpu()
    return total / parts
