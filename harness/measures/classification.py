"""Training a classifier on a release, or on real images, and testing it on the control patients."""

from statistics import fmean

import numpy as np
from torch import Tensor

from ..contracts import Context, ImageSet, NotMeasured
from ..engine.task import stage
from ..release.pool import Pool
from ..statistics.estimators import Floats, Ints, Labels, placements, slice_weights
from ..statistics.jackknife import groups_of, jackknife
from ..utility.classifier import classify


@stage("classify")
def auc_of_release(
    context: Context, pool: Pool, picks: Tensor, control: ImageSet, count: int, steps: int
) -> dict[str, float | int]:
    if pool.classes is None:
        raise NotMeasured("the release has no classes")
    return _measure(pool.pixels[picks], pool.classes[picks], control, count, steps, context)


@stage("classify")
def auc_of_members(
    context: Context, members: ImageSet, control: ImageSet, count: int, steps: int
) -> dict[str, float | int]:
    assert members.classes is not None
    return _measure(members.pixels, members.classes, control, count, steps, context)


def _measure(
    pixels: Tensor, classes: Tensor, control: ImageSet, count: int, steps: int, context: Context
) -> dict[str, float | int]:
    assert control.classes is not None
    scores = classify(pixels, classes, count, control.pixels, steps, context).numpy()
    found = mean_auc(scores, control.classes.numpy(), control.patients.numpy())
    return {**found, "images": len(pixels)}


def mean_auc(scores: Floats, classes: Ints, patients: Ints) -> dict[str, float]:
    """The mean AUC of each class against the rest, with each patient weighing the same.

    A class that no control patient has is left out. The 95% interval is a jackknife's over
    patients.
    """
    weights = slice_weights(patients)

    def auc(kept: Labels) -> float:
        rows, found = kept[patients], []
        if len(present := np.unique(classes[rows])) < 2:
            raise NotMeasured(
                "too few control patients have different classes for an AUC to be computed"
            )
        for each in present:
            own, rest = rows & (classes == each), rows & (classes != each)
            placed = placements(scores[own, each], scores[rest, each], weights[rest])
            found.append(float(np.average(placed, weights=weights[own])))
        return fmean(found)

    interval = jackknife(auc, groups_of(int(patients.max()) + 1))[0]
    names = "auc", "auc_low", "auc_high"
    return dict(zip(names, np.clip(interval, 0, 1).tolist(), strict=True))
