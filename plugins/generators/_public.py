"""Public images for pretraining: reading them and varying them."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from harness.contracts import Context, Training
from harness.runtime import read_images
from harness.toolkit import affine, blur


def public_pixels(path: Path, train: Training, context: Context) -> Tensor:
    """At twice the members' side, so that an enlarged part is still sharp."""
    return read_images(path, train, context, side=2 * train.members.shape[-1]).pixels


def varied(pixels: Tensor, generator: torch.Generator) -> Tensor:
    """Images of half the side, each with a framing, sharpness and tone of its own.

    Another hospital's images differ in these ways, so the network should not rely on them.
    """
    draws = 2 * torch.rand(len(pixels), 8, generator=generator, device=pixels.device) - 1
    turn, zoom, shift, look = draws.split([1, 2, 2, 3], 1)
    maps = affine(6 * turn[:, 0], torch.ones_like(zoom), 0.05 * shift)
    maps[:, :, 0] *= 0.95 + 0.2 * zoom[:, :1]
    maps[:, :, 1] *= 0.75 + 0.15 * zoom[:, 1:]
    maps[:, 1, 2] -= 0.1
    grid = functional.affine_grid(maps, list(pixels.shape), align_corners=False)
    tones = functional.grid_sample(pixels / 255, grid, "bicubic", "border", align_corners=False)
    tones = functional.avg_pool2d(tones, 2)
    sharpness, gamma, brightness = look[..., None, None].split(1, 1)
    tones = tones + (1 + sharpness) / 2 * (tones - blur(tones, 1.5))
    images: Tensor = 2 * (0.9 + 0.1 * brightness) * tones.clamp(0, 1) ** (0.3 * gamma).exp() - 1
    return images
