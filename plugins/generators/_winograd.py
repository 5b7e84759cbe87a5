"""A 3 x 3 convolution with a quarter of the multiplications (Lavin and Gray 2016).

The 4 x 4 outputs of a filter g on a window d of 6 x 6 inputs are A'[(G g G') * (B' d B)]A, which
takes 36 products in place of 144 for each pair of channels.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

TILE, WINDOW, TAPS = 4, 6, 3
POINTS = 0, 1, -1, 0.5, -2
"""With infinity, those at which the polynomials are evaluated. These keep the rounding small."""
MOST_SIDE, LEAST_CHANNELS_PER_ROW, LEAST_BATCH = 16, 6, 16
"""The transforms grow with the side, and the saving with the channels and the batch."""


class Convolution(nn.Conv2d):
    """It keeps the size and the width. On a CPU, small and wide layers take Winograd's form."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, TAPS, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        if self.bias is None or not _pays(x):
            return super().forward(x)
        return winograd(x, self.weight).add_(self.bias[:, None, None])


def winograd(x: Tensor, weight: Tensor) -> Tensor:
    """For square images whose side is a multiple of four."""
    count, channels, side, _ = x.shape
    inwards, outwards, filters = TRANSFORMS[side]
    # With the pixels' axes first, each transform is a product with a small matrix.
    windows = _on_both_axes(inwards, x.permute(2, 3, 0, 1).reshape(side, side, -1))
    taps = filters @ weight.permute(2, 3, 1, 0).reshape(TAPS**2, -1)
    products = windows.view(len(taps), -1, channels) @ taps.view(len(taps), channels, -1)
    tiles = _on_both_axes(outwards, products.view(len(inwards), len(inwards), -1))
    return tiles.view(side, side, count, -1).permute(2, 0, 1, 3).contiguous().permute(0, 3, 1, 2)


def _pays(x: Tensor) -> bool:
    count, channels, height, side = x.shape
    suited = height == side and side in TRANSFORMS and channels >= LEAST_CHANNELS_PER_ROW * side
    exact = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return x.device.type == "cpu" and suited and exact and count >= LEAST_BATCH


def _on_both_axes(matrix: Tensor, x: Tensor) -> Tensor:
    """M x M' over the first two of three axes."""
    down = (matrix @ x.flatten(1)).view(len(matrix), *x.shape[1:])
    return torch.bmm(matrix.expand(len(matrix), -1, -1), down)


class Transforms(NamedTuple):
    """For all windows along one side. The transformed axis runs over (point, window)."""

    inwards: Tensor
    """B', without the columns that would meet the padding."""
    outwards: Tensor
    """A'."""
    filters: Tensor
    """G on both axes, repeated for each row of windows."""


def _transforms(side: int) -> Transforms:
    a, g, b = _evaluation(TILE), _evaluation(TAPS), _evaluation(WINDOW).inverse()
    windows = side // TILE
    inwards, outwards = b.new_zeros(WINDOW, windows, side + 2), a.new_zeros(WINDOW, windows, side)
    for window, start in enumerate(range(0, side, TILE)):
        inwards[:, window, start : start + WINDOW] = b.T
        outwards[:, window, start : start + TILE] = a
    filters = torch.kron(g.repeat_interleave(windows, 0), g)
    found = inwards.flatten(0, 1)[:, 1:-1], outwards.flatten(0, 1).T, filters
    return Transforms(*(each.float().contiguous() for each in found))


def _evaluation(coefficients: int) -> Tensor:
    """From a polynomial's coefficients to its values at the points."""
    powers = [[point**k for k in range(coefficients)] for point in POINTS]
    at_infinity = [0] * (coefficients - 1) + [1]
    return torch.tensor([*powers, at_infinity], dtype=torch.float64, device="cpu")


TRANSFORMS = {side: _transforms(side) for side in range(TILE, MOST_SIDE + 1, TILE)}
