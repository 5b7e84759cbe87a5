"""Scores of one segmentation against the truth (Chang et al. 2020, section 4.1.2)."""

import math

import numpy as np
import numpy.typing as npt
from scipy import ndimage

from ..toolkit.masks import LabelMap, objects

SCORES = "dice", "sensitivity", "specificity", "hd95", "aji"

Region = npt.NDArray[np.bool_]


def scores(labels: LabelMap, found: Region) -> dict[str, float]:
    """Those that are defined: an image with nothing to find has only a specificity."""
    truth = labels > 0
    result = {} if truth.all() else {"specificity": float((~found[~truth]).mean())}
    if truth.any():
        result |= {
            "dice": float(2 * (truth & found).sum() / (truth.sum() + found.sum())),
            "sensitivity": float(found[truth].mean()),
            "hd95": hd95(truth, found),
            "aji": aggregated_jaccard(objects(labels), objects(found.astype(int))),
        }
    return result


def hd95(truth: Region, found: Region) -> float:
    """The 95th percentile of the distances between two outlines, both ways, in pixels.

    Finding nothing costs the image's diagonal. Left out, such images would flatter the mean.
    """
    if not found.any():
        return math.hypot(*truth.shape)
    a, b = (each & ~ndimage.binary_erosion(each) for each in (truth, found))
    distances = [np.asarray(ndimage.distance_transform_edt(~x))[y] for x, y in ((a, b), (b, a))]
    return float(np.percentile(np.concatenate(distances), 95))


def aggregated_jaccard(truth: LabelMap, found: LabelMap) -> float:
    """AJI (Kumar et al. 2017), of objects that are numbered from 1.

    Each true object adds its intersection and union with its best match, and each found object
    that is nobody's match adds to the union.
    """
    counts = np.zeros((truth.max() + 1, found.max() + 2))
    np.add.at(counts, (truth, found), 1)
    # The last column is an empty object: the match of a true one that nothing touches.
    shared, areas = counts[1:, 1:], counts.sum(0)[1:]
    unions = counts.sum(1)[1:, None] + areas - shared
    match = np.where(shared.any(1), (shared / unions).argmax(1), len(areas) - 1)
    rows = np.arange(len(match))
    return float(
        shared[rows, match].sum() / (unions[rows, match].sum() + np.delete(areas, match).sum())
    )
