"""The few images of a release that its contact sheet shows."""

from typing import Any

import torch
from torch import Tensor

from ..contracts import Context
from ..engine.task import stage
from .pool import Pool

SHOWN = 96


@stage("preview", cpu_only=True)
def preview_release(
    context: Context, pool: Pool, picks: Tensor
) -> tuple[Tensor, int, dict[str, Any]]:
    """Some of its images, how many it has, and its generator's facts."""
    some = picks[torch.randperm(len(picks), generator=context.generator())[:SHOWN]]
    return pool.pixels[some], len(picks), dict(pool.facts)
