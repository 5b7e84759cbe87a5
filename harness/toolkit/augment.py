"""Random views of images, and the loss that draws two views of one image together."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Augmentation:
    """The largest change of each kind. Each view draws its own amounts."""

    degrees: float = 0.0
    zoom: float = 0.0
    stretch: float = 0.0
    shift: float = 0.0
    """As a share of the side."""
    gamma: float = 0.0
    """In the logarithm, as is contrast."""
    contrast: float = 0.0
    blur: float = 0.0
    """In pixels."""
    noise: float = 0.0

    def __call__(self, images: Tensor, generator: torch.Generator) -> Tensor:
        def draw(most: float, *shape: int) -> Tensor:
            unit = torch.rand(len(images), *shape, generator=generator, device=images.device)
            return (2 * unit - 1) * most

        scales = (draw(self.zoom, 1) + draw(self.stretch, 2)).exp()
        images = warp(images, affine(draw(self.degrees), scales, draw(self.shift, 2)))
        if self.blur:
            images = blur(images, draw(self.blur).abs())
        # The floor keeps interpolation's rounding from going under a root.
        tones = ((images + 1) / 2).clamp(min=0) ** draw(self.gamma, 1, 1, 1).exp()
        contrast, level = draw(self.contrast, 1, 1, 1).exp(), draw(self.contrast / 2, 1, 1, 1)
        noise = torch.randn(images.shape, generator=generator, device=images.device)
        noise *= draw(self.noise, 1, 1, 1).clamp(min=0)
        return ((2 * tones - 1) * contrast + level + noise).clamp(-1, 1)


def affine(degrees: Tensor, scales: Tensor, shifts: Tensor) -> Tensor:
    """(n, 2, 3) maps for `warp`, from angles (n,), scales (n, 2) and shares of the side (n, 2)."""
    cos, sin = (degrees * math.pi / 180).cos(), (degrees * math.pi / 180).sin()
    rotation = torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2)
    return torch.cat([rotation / scales[:, None], 2 * shifts[:, :, None]], 2)


def warp(images: Tensor, maps: Tensor) -> Tensor:
    """Resample images through affine maps, with black beyond their edges."""
    grid = functional.affine_grid(maps, list(images.shape), align_corners=False)
    return functional.grid_sample(images + 1, grid, align_corners=False) - 1


def blur(images: Tensor, sigmas: Tensor | float) -> Tensor:
    """A Gaussian blur, with one deviation in pixels or, unless they are volumes, one an image."""
    widths = torch.as_tensor(sigmas, device=images.device).clamp(min=0.05).view(-1, 1, 1, 1)
    weights = {}
    for length in set(images.shape[2:]):
        places = torch.arange(length, device=images.device)
        # The floor keeps the tails clear of denormal numbers, on which CPUs crawl.
        weights[length] = (
            (-(((places[:, None] - places) / widths) ** 2) / 2).clamp(min=-20).softmax(-1)
        )
    if images.ndim == 5:
        images = (weights[images.shape[2]] @ images.flatten(3)).view(images.shape)
    return weights[images.shape[-2]] @ images @ weights[images.shape[-1]].mT


def nt_xent(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """The cross-entropy of finding each view's partner among all other views (Chen et al. 2020)."""
    views = functional.normalize(torch.cat([first, second]))
    own = torch.eye(len(views), dtype=torch.bool, device=views.device)
    logits = (views @ views.T / temperature).masked_fill(own, -torch.inf)
    partners = torch.arange(len(views), device=views.device).roll(len(first))
    return functional.cross_entropy(logits, partners)
