"""The time-conditioned UNet of the flow, from about 1M parameters at 32 px to 34.5M at 256 px."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

GROUPS = 4
LARGE_SIDE = 64
"""From this side up, a level's norms have one group. On a CPU, four take five times as long."""
MOST_LEVELS = 5
SMALLEST_SIDE = 4
TIME_FREQUENCIES = 16


class Residual(nn.Module):
    """Two convolutions, with the time added between them."""

    def __init__(self, width: int, groups: int, time_width: int) -> None:
        super().__init__()
        self.first = nn.Sequential(
            nn.GroupNorm(groups, width), nn.SiLU(), nn.Conv2d(width, width, 3, padding=1)
        )
        self.time = nn.Linear(time_width, width)
        last = nn.Conv2d(width, width, 3, padding=1)
        nn.init.zeros_(last.weight)
        self.second = nn.Sequential(nn.GroupNorm(groups, width), nn.SiLU(), last)

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        hidden = self.first(x) + self.time(time)[:, :, None, None]
        result: Tensor = x + self.second(hidden)
        return result


class UNet(nn.Module):
    """v(x, t). Level l has `width * min(l + 1, 4)` channels and `blocks` residual blocks each way.

    The stem folds 2 x 2 pixels into channels, which quarters the work. A `fine` network has a level
    of half the width at full resolution in its place. The stem adds a learned map of position,
    since an organ's place in a scan says much about its look.
    """

    def __init__(
        self, channels: int, side: int, width: int, blocks: int, fine: bool, labels: int = 0
    ) -> None:
        super().__init__()
        widths = [width * min(level + 1, 4) for level in range(_levels(side))]
        if fine:
            widths.insert(0, GROUPS * math.ceil(width / 2 / GROUPS))
        fold, top = 1 if fine else 2, widths[0]
        time_width = 4 * width
        self.time = nn.Sequential(
            nn.Linear(2 * TIME_FREQUENCIES + labels, time_width),
            nn.SiLU(),
            nn.Linear(time_width, time_width),
            nn.SiLU(),
        )
        folded = fold**2 * channels
        self.stem = nn.Sequential(nn.PixelUnshuffle(fold), nn.Conv2d(folded, top, 3, 1, 1))
        self.position = nn.Parameter(torch.zeros(1, top, side // fold, side // fold))
        steps = list(pairwise(widths))
        self.shrink = nn.ModuleList(nn.Conv2d(upper, lower, 3, 2, 1) for upper, lower in steps)
        self.narrow = nn.ModuleList(nn.Conv2d(lower, upper, 1) for upper, lower in steps)
        groups = [1 if side // fold >> n >= LARGE_SIDE else GROUPS for n in range(len(widths))]
        levels = list(zip(widths, groups, strict=True))
        self.down = nn.ModuleList(Resolution(*each, blocks, time_width) for each in levels)
        self.up = nn.ModuleList(Resolution(*each, blocks, time_width) for each in levels)
        last = nn.Conv2d(top, folded, 3, padding=1)
        nn.init.zeros_(last.weight)
        self.head = nn.Sequential(
            nn.GroupNorm(groups[0], top), nn.SiLU(), last, nn.PixelShuffle(fold)
        )
        # Most of the velocity is a multiple of x itself, which normalised layers pass on poorly.
        self.passthrough = nn.Linear(time_width, 1)

    def forward(self, x: Tensor, t: Tensor, *labels: Tensor) -> Tensor:
        time = self.time(torch.cat([_fourier(t), *labels], 1))
        hidden = self.stem(x)
        hidden = hidden + self.position.to(hidden.dtype)
        skips = []
        for level, shrink in enumerate(self.shrink):
            hidden = self.down[level](hidden, time)
            skips.append(hidden)
            hidden = shrink(hidden)
        hidden = self.up[-1](self.down[-1](hidden, time), time)
        for level in reversed(range(len(skips))):
            hidden = functional.interpolate(self.narrow[level](hidden), scale_factor=2.0)
            hidden = self.up[level](hidden + skips[level], time)
        velocity: Tensor = self.head(hidden) + self.passthrough(time)[:, :, None, None] * x
        return velocity


class Resolution(nn.Module):
    """The residual blocks at one resolution."""

    def __init__(self, width: int, groups: int, blocks: int, time_width: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Residual(width, groups, time_width) for _ in range(blocks))

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x, time)
        return x


def require_width(width: int) -> None:
    """For a generator's `__post_init__`: the norms cut the channels into equal groups."""
    if width % GROUPS:
        raise ValueError(f"width must be a multiple of {GROUPS}, not {width}")


def require_ema(ema: float) -> None:
    """For a generator's `__post_init__`: the decay of the moving average of its weights."""
    if not 0 <= ema < 1:
        raise ValueError(f"ema must be at least 0 and under 1, not {ema}")


def _levels(side: int) -> int:
    levels, side = 1, side // 2
    while levels < MOST_LEVELS and side % 2 == 0 and side // 2 >= SMALLEST_SIDE:
        levels, side = levels + 1, side // 2
    return levels


def _fourier(t: Tensor) -> Tensor:
    """Low frequencies only: a field that is smooth in t lets the solver take long steps."""
    frequencies = torch.logspace(0, math.log10(30), TIME_FREQUENCIES, device=t.device)
    angles = t[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], dim=1)
