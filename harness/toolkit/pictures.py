"""Stored images as Pillow's."""

from PIL import Image
from torch import Tensor


def picture(pixels: Tensor) -> Image.Image:
    """One (channels, h, w) image of 8 bits."""
    return Image.fromarray(pixels.permute(1, 2, 0).squeeze(2).numpy())
