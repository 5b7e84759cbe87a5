"""The objects that a mask outlines."""

import numpy as np
import numpy.typing as npt
import scipy

LabelMap = npt.NDArray[np.integer]


def objects(labels: LabelMap) -> LabelMap:
    """Each connected piece of each label, numbered from 1. Labels may be classes or instances."""
    numbered = np.zeros(labels.shape, dtype=int)
    for label in np.unique(labels[labels > 0]):
        pieces = scipy.ndimage.label(labels == label)[0]
        numbered += np.where(pieces, pieces + numbered.max(), 0)
    return numbered
