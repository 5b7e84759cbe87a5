"""The two networks of Chang et al. 2020, section 3.2."""

import torch
from torch import Tensor, nn

BLOCKS = 9


def _normed(convolution: nn.Module, channels: int) -> list[nn.Module]:
    return [convolution, nn.BatchNorm2d(channels), nn.ReLU()]


def _signed(masks: Tensor) -> Tensor:
    return (masks[:, None] > 0).float() * 2 - 1


def _initialise(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.normal_(layer.weight, std=0.02)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        first, second = (nn.Conv2d(width, width, 3, padding=1, bias=False) for _ in range(2))
        self.first = nn.Sequential(*_normed(first, width))
        self.second = nn.Sequential(second, nn.BatchNorm2d(width))

    def forward(self, x: Tensor, kept: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(x) * kept)
        return x + change


class Painter(nn.Module):
    """The generator, from masks to images. Its only noise is each block's dropout of one half."""

    def __init__(self, shape: tuple[int, int, int], width: int) -> None:
        super().__init__()
        channels, side, _ = shape
        self.source_shape = BLOCKS, 4 * width, side // 4, side // 4
        down = _normed(nn.Conv2d(1, width, 7, padding=3, padding_mode="reflect", bias=False), width)
        up: list[nn.Module] = []
        for thin, wide in ((width, 2 * width), (2 * width, 4 * width)):
            down += _normed(nn.Conv2d(thin, wide, 3, 2, 1, bias=False), wide)
            up = [*_normed(nn.ConvTranspose2d(wide, thin, 3, 2, 1, 1, bias=False), thin), *up]
        last = nn.Conv2d(width, channels, 7, padding=3, padding_mode="reflect")
        self.down, self.up = nn.Sequential(*down), nn.Sequential(*up, last, nn.Tanh())
        self.blocks = nn.ModuleList(Block(4 * width) for _ in range(BLOCKS))
        _initialise(self)

    def forward(self, masks: Tensor, source: Tensor, relaxed: bool = False) -> Tensor:
        """A unit is kept where `source` is above 0. `relaxed` smooths that step, for gradients."""
        kept = 1 + ((2 * source).tanh() if relaxed else source.sign())
        x = self.down(_signed(masks))
        for block, own in zip(self.blocks, kept.unbind(1), strict=True):
            x = block(x, own)
        images: Tensor = self.up(x)
        return images


class PatchGAN(nn.Module):
    """The discriminator: one logit for each patch of 70 x 70 pixels of an image and its mask."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(channels + 1, width, 4, 2, 1), nn.LeakyReLU(0.2)]
        for thin, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
            convolution = nn.Conv2d(thin, 2 * thin, 4, stride, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(2 * thin), nn.LeakyReLU(0.2)]
        self.layers = nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))
        _initialise(self)

    def forward(self, masks: Tensor, images: Tensor) -> Tensor:
        logits: Tensor = self.layers(torch.cat([_signed(masks), images], 1))
        return logits
