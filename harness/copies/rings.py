"""An image read on rings around a centre, so that turning or mirroring it only reorders values."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ..toolkit.augment import affine, blur

RINGS, ANGLES, RADIUS = 7, 24, 0.78
"""The radius is a share of half the side."""
BANDS = (1.5, 4.0), (0.7, 2.5)
"""Deviations of Gaussians, in pixels. A band is what the first keeps, and not the second. The
coarse one bears a pose that is a little off, and the fine one tells more images apart."""
SATURATED, WHITE_EDGE = 0.97, 0.4
"""An image with more of its edge white is taken for a negative, whose margins are white."""
DARK, LEAST_SPAN = (0.4, 0.55), 0.45
"""An image turns from sparse to dense between these shares of its span that are lit. The span is
what lies between lit pixels, so margins do not count, and is at least a share of the image."""
LEAST_SHADES = 0.12
"""An image with a smaller share of pixels between black and white is not dense either."""


def bands(images: Tensor) -> Tensor:
    """(n, 3, h, w) of grey images: both `BANDS`, evened out in contrast, and which pixels count."""
    blank, dense = blanks(images)
    known = 1 - blank * dense
    # Margins and patches take the shades around them, or their edges would outweigh all.
    images = images.lerp(blur(images * known, 2.0) / (blur(known, 2.0) + 1e-6), 1 - known)
    layers = []
    for fine, coarse in BANDS:
        band = blur(images, fine) - blur(images, coarse)
        energy = blur(band.square(), coarse)
        layers.append(band * (energy + energy.mean((2, 3), keepdim=True) + 1e-6).rsqrt())
    return torch.cat([*layers, known], 1)


def blanks(images: Tensor) -> tuple[Tensor, Tensor]:
    """The pixels at or beside black, as 0 and 1, and how dense each image is, from 0 to 1.

    A dense image's black is a margin or a patch. A sparse image's is part of the picture.
    """
    edges = torch.cat([images[:, :, [0, -1]], images.mT[:, :, [0, -1]]], 3)
    is_negative = (edges >= SATURATED).float().mean((2, 3), keepdim=True) > WHITE_EDGE
    lit = (torch.where(is_negative, images, -images) < SATURATED).float()
    blank = functional.max_pool2d(1 - lit, 3, 1, 1)
    down, across = ((lit.cumsum(d) > 0) & (lit.cumsum(d) - lit < lit.sum(d, True)) for d in (2, 3))
    span = (down | across).float().mean((2, 3), keepdim=True).clamp(min=LEAST_SPAN)
    share, (least, enough) = (1 - blank).mean((2, 3), keepdim=True) / span, DARK
    # Of a thresholded image, nothing would be left without its black.
    shades = ((1 - blank) * (images.abs() < SATURATED)).mean((2, 3), keepdim=True)
    return blank, ((share - least) / (enough - least)).clamp(0, 1) * (shades > LEAST_SHADES)


def read(layers: Tensor, frames: Tensor, beyond: str = "zeros") -> Tensor:
    """(n, layers, frames, values). Frames (2, 3), shared or each image's own, move the rings."""
    places = (frames @ _places().to(frames.device)).mT.expand(len(layers), -1, -1, -1)
    return functional.grid_sample(layers, places, padding_mode=beyond, align_corners=False)


def upright(images: Tensor) -> Tensor:
    """(2, n, values): both bands of grey images, around the middle."""
    still = torch.eye(2, 3, device=images.device)[None]
    values = [read(bands(each)[:, :2], still)[:, :, 0] for each in images.split(256)]
    return torch.cat(values).transpose(0, 1)


def turns() -> Tensor:
    """(2 * ANGLES, 2, 2): the turns that take rings to themselves, and then those mirrored."""
    degrees = 360 / ANGLES * torch.arange(ANGLES)
    maps = affine(degrees, torch.ones(ANGLES, 2), torch.zeros(ANGLES, 2))[..., :2]
    return torch.cat([maps, maps * torch.tensor([[-1], [1]])])


def turned(axes: Tensor) -> Tensor:
    """(values, turns * k) from (values, k): the same axes, for rings read in each of `turns`."""
    rolled = [axes.unflatten(0, (RINGS, ANGLES)).roll(turn, 1) for turn in range(ANGLES)]
    return torch.cat([*rolled, *(each.flip(1).roll(1, 1) for each in rolled)], 2).flatten(0, 1)


def _places() -> Tensor:
    """(3, values): x, y and 1."""
    radii = RADIUS * ((torch.arange(RINGS) + 0.7) / (RINGS - 0.3)) ** 0.8
    # Angles count from straight down, so that a mirror negates them.
    places = (1j * torch.polar(radii[:, None], math.tau / ANGLES * torch.arange(ANGLES))).flatten()
    return torch.stack([places.real, places.imag, torch.ones(len(places))])
