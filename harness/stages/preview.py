"""The few images of a release that its contact sheet shows."""

import torch
from torch import Tensor

from ..contracts import Context
from ..engine.placement import cpu_only
from .generate import Pool

SHOWN = 96


@cpu_only
def preview_release(
    context: Context, pool: Pool, release: Tensor
) -> tuple[Tensor, int, dict[str, object]]:
    """Some of its images, how many it has, and its generator's facts."""
    some = release[torch.randperm(len(release), generator=context.generator())[:SHOWN]]
    return pool.pixels[some], len(release), dict(pool.facts)
