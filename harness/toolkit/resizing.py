"""Batches of images, or of volumes, at another size."""

import torch
from torch import Tensor
from torch.nn import functional

from ..contracts import to_images

PIXEL_SIDE, VOXEL_SIDE = 64, 32
"""The most at which attacks compare whole images, and whole volumes."""


def are_volumes(images: Tensor) -> bool:
    return images.ndim == 5


def at_most(images: Tensor, side: int) -> Tensor:
    """Larger images averaged down to `side`; others as they are."""
    return _averaged(images, side) if max(images.shape[2:]) > side else images


def resized(images: Tensor, side: int) -> Tensor:
    """Images in [-1, 1] at `side`, by antialiased bicubic interpolation."""
    if images.shape[-1] == side:
        return images
    return functional.interpolate(images, side, mode="bicubic", antialias=True).clamp(-1, 1)


def small(pixels: Tensor) -> Tensor:
    """Stored images as floats, in squares of no more than 64 px. Volumes become cubes of 32."""
    side = VOXEL_SIDE if are_volumes(pixels) else min(PIXEL_SIDE, max(pixels.shape[2:]))
    images = torch.empty(*pixels.shape[:2], *[side] * (pixels.ndim - 2))
    step = max(1, 2**22 // pixels.shape[1:].numel())
    for start in range(0, len(pixels), step):
        images[start : start + step] = _averaged(to_images(pixels[start : start + step]), side)
    return images


def _averaged(images: Tensor, side: int) -> Tensor:
    if set(images.shape[2:]) == {side}:
        return images
    if not are_volumes(images):
        return functional.adaptive_avg_pool2d(images, side)
    # Windows of uneven widths would shake a volume's few voxels about.
    multiple = [side * max(1, round(each / side)) for each in images.shape[2:]]
    return functional.adaptive_avg_pool3d(
        functional.interpolate(images, multiple, mode="trilinear"), side
    )
