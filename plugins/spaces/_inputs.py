"""Images as pretrained networks expect them."""

from torch import Tensor

from harness.toolkit import resized

Colour = tuple[float, float, float]


def prepared(images: Tensor, side: int, mean: Colour, deviation: Colour) -> Tensor:
    """Three channels at `side`, standardised from [0, 1]. Nothing is cropped."""
    unit = (resized(images, side).expand(-1, 3, -1, -1) + 1) / 2
    return (unit - unit.new_tensor(mean)[:, None, None]) / unit.new_tensor(deviation)[:, None, None]
