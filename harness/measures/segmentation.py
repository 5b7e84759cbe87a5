"""Training a segmenter on a release, or on real images, and testing it on the control patients."""

from collections import defaultdict
from statistics import fmean, stdev

from scipy import special
from torch import Tensor

from ..contracts import Context, ImageSet, NotMeasured
from ..engine.task import stage
from ..release.pool import Pool
from ..utility.overlap import SCORES, scores
from ..utility.segmenter import segment

OverlapScores = dict[str, float | int | None]


@stage("utility")
def dice_of_release(
    context: Context, pool: Pool, picks: Tensor, control: ImageSet, steps: int
) -> OverlapScores:
    if pool.masks is None:
        raise NotMeasured("the release has no masks")
    return _measure(pool.pixels[picks], pool.masks[picks], control, steps, context)


@stage("utility")
def dice_of_members(
    context: Context, members: ImageSet, site: int | None, control: ImageSet, steps: int
) -> OverlapScores:
    """Of one site's real images, or of everybody's."""
    own = members if site is None else members.take(members.sites == site)
    assert own.masks is not None
    return _measure(own.pixels, own.masks, control, steps, context)


def _measure(
    pixels: Tensor, masks: Tensor, control: ImageSet, steps: int, context: Context
) -> OverlapScores:
    """Each score is a mean over patients of their images' mean. Dice has a 95% t interval."""
    assert control.masks is not None
    if not (control.masks > 0).any():
        raise NotMeasured("the control patients' masks are all empty")
    found = segment(pixels, masks, control.pixels, steps, context).numpy()
    values: dict[str, dict[int, list[float]]] = {name: defaultdict(list) for name in SCORES}
    for patient, *pair in zip(control.patients.tolist(), control.masks.numpy(), found, strict=True):
        for name, value in scores(*pair).items():
            values[name][patient].append(value)
    means = {name: [*map(fmean, each.values())] for name, each in values.items()}
    dice, count = fmean(means["dice"]), len(means["dice"])
    arm = special.stdtrit(count - 1, 0.975) * stdev(means["dice"]) / count**0.5 if count > 1 else 1
    return {
        **{name: fmean(each) if each else None for name, each in means.items()},
        "dice_low": max(0.0, dice - float(arm)),
        "dice_high": min(1.0, dice + float(arm)),
        "images": len(pixels),
    }
