"""The few images of a release that its contact sheet shows."""

import torch
from torch import Tensor

from ...contracts import Context
from .generate import Pool

SHOWN = 96


def preview_release(
    context: Context, pool: Pool, release: Tensor
) -> tuple[Tensor, int, dict[str, object]]:
    """Some of its images, how many it has, and its generator's facts."""
    some = release[torch.randperm(len(release), generator=context.generator())[:SHOWN]]
    return pool.pixels[some], len(release), dict(pool.facts)
