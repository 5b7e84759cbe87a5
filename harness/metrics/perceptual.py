"""MS-SSIM and LPIPS of pairs of images in [-1, 1]."""

import math
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..contracts import Weights, load_strictly
from ..toolkit.neighbours import pair_distances

SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
WINDOW = 11
LPIPS_LEAST_SIDE = 31
LPIPS_TRUNK = Weights(
    "lpips",
    "alexnet-owt-7be5be79.pth",
    url="https://download.pytorch.org/models/alexnet-owt-7be5be79.pth",
)
CLASSIFIERS = "classifier.", "pre_logits.", "head."
"""The layers of a trunk's file that LPIPS does not use, in torchvision's and timm's names."""


class Variant(NamedTuple):
    """LPIPS on one trunk. The figures of two variants cannot be compared."""

    network: str
    """Its name in results and on boards."""
    trunk: Weights
    least_side: int


LPIPS_VARIANTS = {
    "alex": Variant("AlexNet", LPIPS_TRUNK, LPIPS_LEAST_SIDE),
    # timm publishes torchvision's own tensors on the Hugging Face hub.
    "vgg": Variant("VGG-16", Weights("vgg16", "model.safetensors", "timm/vgg16.tv_in1k"), 16),
}
"""By their names in the lpips package, which suites use too."""


def ms_ssim_scales(side: int) -> int:
    """How many of the five scales still hold the 11 px window."""
    return sum(math.ceil(side / 2**scale) >= WINDOW for scale in range(len(SCALE_WEIGHTS)))


def ms_ssim(a: Tensor, b: Tensor) -> Tensor:
    """MS-SSIM (Wang et al. 2003) of each pair, equal to the pytorch-msssim package's from 161 px.

    That package refuses smaller images. For them the scales that do not fit are left out, and the
    other weights are scaled up to the same sum.
    """
    from pytorch_msssim import ssim

    weights = SCALE_WEIGHTS[: ms_ssim_scales(min(a.shape[-2:]))]
    x, y = (((each + 1) / 2).flatten(0, 1)[:, None] for each in (a, b))
    product = x.new_ones(len(x))
    for scale, weight in enumerate(weights, 1):
        # Brightness counts only at the last scale. A huge first constant sets its term to 1.
        constants = (0.01 if scale == len(weights) else 1e4, 0.03)
        term = ssim(x, y, data_range=1, size_average=False, K=constants, nonnegative_ssim=True)
        product *= term ** (weight * sum(SCALE_WEIGHTS) / sum(weights))
        padding = [side % 2 for side in x.shape[-2:]]
        x, y = (functional.avg_pool2d(each, 2, padding=padding) for each in (x, y))
    return product.view(len(a), -1).mean(1)


def lpips_side(side: int, variant: str = "alex") -> int:
    """The side at which LPIPS sees images: those too small for its trunk are enlarged to 64 px."""
    return side if side >= LPIPS_VARIANTS[variant].least_side else 64


class LPIPS:
    """LPIPS (Zhang et al. 2018), from the lpips package's heads and one of torchvision's trunks."""

    def __init__(
        self, trunk: Mapping[str, Tensor], device: torch.device, variant: str = "alex"
    ) -> None:
        import warnings

        import lpips

        # The package would fetch the trunk by itself, with calls that torchvision has deprecated.
        # It is built empty, since drawing the weights of VGG's unused classifier takes seconds.
        with warnings.catch_warnings(action="ignore"), torch.device("meta"):
            self.network = lpips.LPIPS(False, variant, pnet_rand=True, verbose=False)
        self.network.to_empty(device="cpu")
        self.network.scaling_layer = lpips.ScalingLayer()
        heads = {f"lin{number}": head for number, head in enumerate(self.network.lins)}
        file = Path(lpips.__file__).parent / "weights" / "v0.1" / f"{variant}.pth"
        load_strictly(torch.nn.ModuleDict(heads), torch.load(file, "cpu", weights_only=True))
        layers = torch.nn.ModuleDict(
            {
                name: layer
                for part in self.network.net.children()
                for name, layer in part.named_children()
            }
        )
        load_strictly(
            torch.nn.ModuleDict({"features": layers}),
            {key: tensor for key, tensor in trunk.items() if not key.startswith(CLASSIFIERS)},
        )
        self.network.to(device).eval()
        self.variant, self.trunk = variant, deepcopy(self.network.net)
        self.trunk.to(memory_format=torch.channels_last)
        self.scales = [head.model[-1].weight.detach().sqrt() for head in self.network.lins]

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        """The distance of each pair."""
        return self.to_shortlists(a, b, torch.arange(len(a))[:, None])[:, 0]

    def to_shortlists(
        self, queries: Tensor, bank: Tensor, shortlists: Tensor, at_once: int = 64
    ) -> Tensor:
        """(n, k): from each query to the k images of `bank` in its row of `shortlists`.

        Each image goes through the network once, however many pairs it is in. The features of all
        queries are held, and those of the bank only `at_once` images at a time.
        """
        held = [queries.new_empty(len(queries), width) for width in self.widths(queries)]
        for start in range(0, len(queries), at_once):
            rows = slice(start, start + at_once)
            for whole, part in zip(held, self._vectors(queries[rows]), strict=True):
                whole[rows] = part
        shortlists, found = shortlists.to(queries.device), queries.new_zeros(shortlists.shape)
        for start in range(0, len(bank), at_once):
            own, places = (shortlists // at_once == start // at_once).nonzero().unbind(1)
            others = shortlists[own, places] - start
            for a, b in zip(held, self._vectors(bank[start : start + at_once]), strict=True):
                found[own, places] += pair_distances(a, own, b, others).square()
        return found

    def widths(self, images: Tensor) -> list[int]:
        """How many features each layer gives one of these images."""
        return [each.shape[1] for each in self._vectors(images[:1])]

    @torch.no_grad()
    def _vectors(self, images: Tensor) -> list[Tensor]:
        """One for each layer, scaled so that LPIPS is the sum of their squared distances."""
        side = lpips_side(images.shape[-1], self.variant)
        if side != images.shape[-1]:
            images = functional.interpolate(images, side, mode="bilinear")
        layers = self.trunk(self.network.scaling_layer(images.expand(-1, 3, -1, -1)))
        vectors = []
        for layer, scale in zip(layers, self.scales, strict=True):
            places = layer.permute(0, 2, 3, 1).flatten(1, 2)
            places = places.div_(places.norm(dim=2, keepdim=True) + 1e-10)
            vectors.append(places.mul_(scale.flatten() / math.sqrt(places.shape[1])).flatten(1))
        return vectors
