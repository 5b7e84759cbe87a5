"""Batches of square images at another size."""

from torch import Tensor
from torch.nn import functional


def at_most(images: Tensor, side: int) -> Tensor:
    """Larger images averaged down to `side`; others as they are."""
    return functional.adaptive_avg_pool2d(images, side) if images.shape[-1] > side else images


def resized(images: Tensor, side: int) -> Tensor:
    """Images in [-1, 1] at `side`, by antialiased bicubic interpolation."""
    if images.shape[-1] == side:
        return images
    return functional.interpolate(images, side, mode="bicubic", antialias=True).clamp(-1, 1)
