"""Cheap changes that keep a patient recognisable. They plant copies, to test the attacks."""

import io
from collections.abc import Callable

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from ..contracts import to_images, to_pixels
from ..errors import InputError, unknown
from .augment import affine, blur, warp
from .pictures import picture

Disguise = Callable[[Tensor, torch.Generator], Tensor]


def _signs(images: Tensor, generator: torch.Generator) -> Tensor:
    return torch.randint(2, (len(images),), generator=generator) * 2.0 - 1


def _moved(degrees: float = 0, zoom: float = 0, stretch: float = 0, shift: float = 0) -> Disguise:
    def disguise(images: Tensor, generator: torch.Generator) -> Tensor:
        scales = 1 + zoom * _signs(images, generator)[:, None] + torch.tensor([stretch, 0.0])
        heading = 2 * torch.pi * torch.rand(len(images), generator=generator)
        shifts = shift * torch.stack([heading.cos(), heading.sin()], 1)
        return warp(images, affine(degrees * _signs(images, generator), scales, shifts))

    return disguise


def _elastic(images: Tensor, generator: torch.Generator) -> Tensor:
    knots = 0.04 * torch.randn(len(images), 2, 4, 4, generator=generator)
    field = functional.interpolate(knots, images.shape[-1], mode="bicubic").permute(0, 2, 3, 1)
    still = torch.eye(2, 3).expand(len(images), 2, 3)
    grid = functional.affine_grid(still, list(images.shape), align_corners=False)
    return functional.grid_sample(images + 1, grid + field, align_corners=False) - 1


def _shade(images: Tensor, generator: torch.Generator) -> Tensor:
    knots = 0.2 * torch.randn(len(images), 1, 3, 3, generator=generator)
    return (images + 1) * functional.interpolate(knots, images.shape[-1], mode="bicubic").exp() - 1


def _erase(images: Tensor, generator: torch.Generator) -> Tensor:
    side = images.shape[-1]
    corners = torch.randint(side - side // 4, (2, len(images), 1), generator=generator)
    rows, columns = (corners <= torch.arange(side)) & (torch.arange(side) < corners + side // 4)
    return images.masked_fill(rows[:, None, :, None] & columns[:, None, None, :], -1)


def _jpeg(images: Tensor, generator: torch.Generator) -> Tensor:
    def through(pixels: Tensor) -> Tensor:
        file = io.BytesIO()
        picture(pixels).save(file, "JPEG", quality=30)
        return torch.from_numpy(np.atleast_3d(np.array(Image.open(file)))).permute(2, 0, 1)

    return to_images(torch.stack([through(pixels) for pixels in to_pixels(images)]))


DISGUISES: dict[str, Disguise] = {
    "mirror": lambda images, _: images.flip(-1),
    "flip": lambda images, _: images.flip(-2),
    "turn": lambda images, _: images.rot90(1, (-2, -1)),
    "shift": _moved(shift=0.1),
    "rotate": _moved(degrees=15),
    "tilt": _moved(degrees=45),
    "zoom": _moved(zoom=0.15),
    "stretch": _moved(stretch=0.2),
    "elastic": _elastic,
    "blur": lambda images, _: blur(images, images.shape[-1] / 32),
    "sharpen": lambda images, _: 2 * images - blur(images, images.shape[-1] / 32),
    "window": lambda images, _: 2.4 * ((images + 1) / 2) ** 1.5 - 1.1,
    "invert": lambda images, _: -images,
    "shade": _shade,
    "erase": _erase,
    "noise": lambda images, generator: (
        images + 0.1 * torch.randn(images.shape, generator=generator)
    ),
    "jpeg": _jpeg,
}
ALIASES = {
    "none": [],
    "all": ["mirror", "shift", "rotate", "zoom", "blur", "window", "noise", "jpeg"],
}


def parse_disguise(text: str) -> list[str]:
    """The steps of a text such as "mirror+shift"."""
    names = [name.strip() for name in text.split("+")]
    for name in names:
        if name not in DISGUISES and name not in ALIASES:
            raise InputError(unknown("disguise", name, [*DISGUISES, *ALIASES]))
    return [step for name in names for step in ALIASES.get(name, [name])]


def disguised(images: Tensor, text: str, generator: torch.Generator) -> Tensor:
    """`images` after each step of `text` in turn."""
    for step in parse_disguise(text):
        images = DISGUISES[step](images, generator).clamp(-1, 1)
    return images
