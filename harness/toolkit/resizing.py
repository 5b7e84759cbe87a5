"""Batches of square images at another size."""

import torch
from torch import Tensor
from torch.nn import functional

from ..contracts import to_images

PIXEL_SIDE = 64
"""The most at which attacks compare whole images."""


def at_most(images: Tensor, side: int) -> Tensor:
    """Larger images averaged down to `side`; others as they are."""
    return functional.adaptive_avg_pool2d(images, side) if images.shape[-1] > side else images


def resized(images: Tensor, side: int) -> Tensor:
    """Images in [-1, 1] at `side`, by antialiased bicubic interpolation."""
    if images.shape[-1] == side:
        return images
    return functional.interpolate(images, side, mode="bicubic", antialias=True).clamp(-1, 1)


def small(pixels: Tensor) -> Tensor:
    """Stored images as floats, at no more than 64 px."""
    side = min(PIXEL_SIDE, pixels.shape[-1])
    images = torch.empty(*pixels.shape[:2], side, side)
    for start in range(0, len(pixels), 256):
        images[start : start + 256] = at_most(to_images(pixels[start : start + 256]), side)
    return images
