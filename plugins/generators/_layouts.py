"""Masks that belong to nobody: ellipses, about as many and as large as the members' objects."""

import math

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from harness.contracts import State
from harness.toolkit import objects

TRIES = 8
MOST_ELONGATION = 1.8


def summarise(masks: Tensor) -> State:
    """All that is kept of real masks: a few moments over the whole set, and a blurred mean."""
    areas = [np.bincount(objects(each).ravel())[1:] for each in masks.numpy()]
    logs = [np.log(each) for each in areas if len(each)]
    # For each mask that is not empty, its number of objects and their usual area.
    kinds = np.array([(math.log(len(each)), each.mean()) for each in logs] or [(0.0, 0.0)])
    density = (masks > 0).double().mean(0).numpy()
    return {
        "filled": len(logs) / len(areas),
        "mean": kinds.mean(0),
        "covariance": np.cov(kinds.T, ddof=0),
        "range": np.quantile(kinds, [0.02, 0.98], axis=0),
        "spread": float(np.mean([each.std() for each in logs] or [0])),
        "density": ndimage.gaussian_filter(density, len(density) / 16) + 1e-12,
    }


def draw(summary: State, rng: np.random.Generator) -> Tensor:
    """One mask, whose objects are numbered and do not touch."""
    side = len(summary["density"])
    mask = np.zeros((side, side), dtype=np.int32)
    if rng.random() >= summary["filled"]:
        return torch.from_numpy(mask)
    count, usual = rng.multivariate_normal(summary["mean"], summary["covariance"]).clip(
        *summary["range"]
    )
    areas = np.exp(usual + summary["spread"] * rng.normal(size=round(math.exp(count))).clip(-2, 2))
    odds = summary["density"].ravel() / summary["density"].sum()
    places = rng.choice(len(odds), (len(areas), TRIES), p=odds)
    for area, tries in zip(np.sort(areas)[::-1], places, strict=True):
        stretch, angle = math.sqrt(rng.uniform(1, MOST_ELONGATION)), rng.uniform(0, math.pi)
        radius = math.sqrt(area / math.pi)
        reach = math.ceil(radius * stretch) + 1
        for y, x in (divmod(int(place), side) for place in tries):
            box = tuple(slice(max(0, at - reach), min(side, at + reach + 1)) for at in (y, x))
            rows, columns = np.mgrid[box]
            turned = (columns - x + 1j * (rows - y)) * np.exp(1j * angle)
            inside = np.hypot(turned.real / stretch, turned.imag * stretch) <= radius
            if not mask[box][ndimage.binary_dilation(inside)].any():
                mask[box][inside] = mask.max() + 1
                break
    return torch.from_numpy(mask)
