"""The part of the frame that the scanner images."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

NEAR_ZERO = 2
CONSENSUS = 0.9


def consensus_field_of_view(pixels: Tensor) -> Tensor:
    """(h, w), false where at least 90% of the images are near zero (Regina et al. 2026, 3.1).

    Without this mask, faint noise in the corners alone tells generated images from real ones.
    Unlike the paper we keep dark regions that do not reach the border: in a soft-tissue window
    those are the lungs.
    """
    chunks = torch.split(pixels, 1024)
    dark = sum((chunk.amax(1) <= NEAR_ZERO).sum(0) for chunk in chunks)
    lit = np.asarray(dark) < CONSENSUS * len(pixels)
    inside = torch.from_numpy(np.asarray(ndimage.binary_fill_holes(lit)))
    # Sparse images can be dark nearly everywhere, nearly always: that is no field of view.
    kept = sum(int((chunk * inside).sum()) for chunk in chunks)
    total = sum(int(chunk.sum()) for chunk in chunks)
    return inside if kept >= 0.95 * total else torch.ones_like(inside)
