"""What the attacks with shadow models share."""

from collections.abc import Sequence

import torch
from torch import Tensor


def against_shadows(own: Tensor, shadows: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
    """How much lower each image's error is in this fold than in its shadows, on average.

    An image was trained on in half of the shadows. So their mean lies midway between its error as a
    member's image and as a control patient's image, and needs no labels.
    """
    return torch.stack([each for pair in shadows for each in pair]).mean(0) - own
