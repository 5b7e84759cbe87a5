"""The objects that a mask outlines."""

import numpy as np
import numpy.typing as npt
import scipy

Labels = npt.NDArray[np.integer]


def objects(labels: Labels) -> Labels:
    """Each connected piece of each label, numbered from 1. Labels may be classes or instances."""
    numbered = np.zeros(labels.shape, dtype=int)
    for label in np.unique(labels[labels > 0]):
        pieces = scipy.ndimage.label(labels == label)[0]
        numbered += np.where(pieces, pieces + numbered.max(), 0)
    return numbered
