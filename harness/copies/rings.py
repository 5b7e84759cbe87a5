"""An image read on rings around a centre, so that turning or mirroring it only reorders values."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ..toolkit.augment import affine, blur

RINGS, ANGLES, RADIUS = 7, 24, 0.72
"""The radius is a share of half the side."""
FINE, COARSE = 0.7, 2.5
"""Deviations of Gaussians, in pixels. What is read is what the first keeps, and not the second."""
SATURATED, WHITE_EDGE = 0.97, 0.4
"""An image with more of its edge white is taken for a negative, whose margins are white."""
DARK = 0.2, 0.35
"""Under these shares of lit pixels the black is part of the picture, and is filled ever less."""


def read(images: Tensor, frames: Tensor) -> Tensor:
    """(n, frames, values) of grey images, evened out in contrast. Frames (2, 3) move the rings."""
    images = _filled(images)
    band = blur(images, FINE) - blur(images, COARSE)
    energy = blur(band.square(), COARSE)
    even = band * (energy + energy.mean((2, 3), keepdim=True) + 1e-6).rsqrt()
    places = (frames @ _places().to(frames.device)).mT
    return functional.grid_sample(even.transpose(0, 1), places[None], align_corners=False)[0]


def upright(images: Tensor) -> Tensor:
    """(n, values), around the middle."""
    still = torch.eye(2, 3, device=images.device)[None]
    return torch.cat([read(each, still)[:, 0] for each in images.split(256)])


def turns() -> Tensor:
    """(2 * ANGLES, 2, 2): the turns that take rings to themselves, and then those mirrored."""
    degrees = 360 / ANGLES * torch.arange(ANGLES)
    maps = affine(degrees, torch.ones(ANGLES, 2), torch.zeros(ANGLES, 2))[..., :2]
    return torch.cat([maps, maps * torch.tensor([[-1], [1]])])


def turned(axes: Tensor) -> Tensor:
    """(values, turns * k) from (values, k): the same axes, for rings read in each of `turns`."""
    rolled = [axes.unflatten(0, (RINGS, ANGLES)).roll(turn, 1) for turn in range(ANGLES)]
    return torch.cat([*rolled, *(each.flip(1).roll(1, 1) for each in rolled)], 2).flatten(0, 1)


def _filled(images: Tensor) -> Tensor:
    """Black margins and patches take the shades around them, or their edges would outweigh all."""
    edges = torch.cat([images[:, :, [0, -1]], images.mT[:, :, [0, -1]]], 3)
    is_negative = (edges >= SATURATED).float().mean((2, 3), keepdim=True) > WHITE_EDGE
    empty = torch.where(is_negative, images, -images) >= SATURATED
    known = 1 - functional.max_pool2d(empty.float(), 3, 1, 1)
    around = blur(images * known, 2.0) / (blur(known, 2.0) + 1e-6)
    least, enough = DARK
    trust = ((known.mean((2, 3), keepdim=True) - least) / (enough - least)).clamp(0, 1)
    return images.lerp(around, trust * (1 - known))


def _places() -> Tensor:
    """(3, values): x, y and 1."""
    radii = RADIUS * ((torch.arange(RINGS) + 0.7) / (RINGS - 0.3)) ** 0.8
    # Angles count from straight down, so that a mirror negates them.
    places = (1j * torch.polar(radii[:, None], math.tau / ANGLES * torch.arange(ANGLES))).flatten()
    return torch.stack([places.real, places.imag, torch.ones(len(places))])
