"""How a UNet at half the resolution corrects large images, and leaves no grain.

A network that writes every fine detail itself must be wide, and so is slow. This one also sets,
place by place, how much of each band of the Wiener filter's detail is kept.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._gaussian import cosine_basis

LEAST_SIDE = 128
PIXELS, BANDS = 4, 5
CHANNELS = PIXELS + BANDS
"""For each of an image's. They go in as two views and a mean, and come out as pixels and gains."""
CUTS = 0.45, 0.15
"""Of two Gaussian low-pass filters, as shares of the highest frequency."""


def is_large(shape: tuple[int, ...]) -> bool:
    return shape[-1] >= LEAST_SIDE


class Folding(nn.Module):
    """It has no weights."""

    smoothings: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        cosines, frequencies = cosine_basis(side), torch.arange(side) / side
        gains = (-(frequencies / torch.tensor(CUTS)[:, None]).square()).exp()
        self.register_buffer("smoothings", cosines.T @ (gains[..., None] * cosines), False)

    def folded(self, whitened: Tensor, filtered: Tensor, detail: Tensor) -> Tensor:
        views = _folded(whitened), functional.avg_pool2d(filtered, 2), _folded(detail)
        # Channels last, which `torch.vmap` does not let one ask for by name.
        return torch.cat(views, 1).movedim(1, -1).contiguous().movedim(-1, 1)

    def unfolded(self, answer: Tensor, detail: Tensor) -> Tensor:
        """The pixels of the answer, plus each band of the detail times its gain."""
        colours = detail.shape[1]
        pixels, gains = answer.split([PIXELS * colours, BANDS * colours], 1)
        bands = _folded(self.bands(detail)).unflatten(1, (-1, PIXELS))
        kept = (bands * gains[:, :, None]).unflatten(1, (BANDS, colours)).sum(1)
        return functional.pixel_shuffle(pixels + kept.flatten(1, 2), 2)

    def bands(self, images: Tensor) -> Tensor:
        """Fine detail that runs both ways, down and across, and coarser detail across and down."""
        slight, strong = self.smoothings
        down, across, coarse = slight @ images, images @ slight, strong @ images
        both, level = down @ slight, coarse @ slight
        fine = images - down - across + both, down - both, across - both
        return torch.cat([*fine, both - level, level - coarse @ strong], 1)


def _folded(images: Tensor) -> Tensor:
    return functional.pixel_unshuffle(images, 2)
