"""Images as the vectors of a space."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from ...contracts import Context, ImageSet, Space, to_images
from ...errors import InputError
from ...learning.inference import batch_size
from ...pretrained import WeightsFile
from . import checks
from .generate import Pool

NETWORK_SIDE = 64
"""Networks enlarge small images, so batches are sized as for at least this."""


@torch.no_grad()
def embed(
    context: Context, space: Space, weights: WeightsFile | None, images: ImageSet | Pool
) -> Tensor:
    with refused_by_name(weights, space.name):
        features = space.load(weights.tensors() if weights else {}, context)

    def vectors(batch: range) -> Tensor:
        found = features(to_images(images.pixels[batch].to(context.device)))
        return checks.finite("the vectors", found, (len(batch), None)).float()

    size = batch_size(max(NETWORK_SIDE, images.pixels.shape[-1]), context)
    return torch.cat(list(context.batched("vectors", vectors, len(images.pixels), size)))


@contextmanager
def refused_by_name(weights: WeightsFile | None, model: str) -> Iterator[None]:
    """Say which file would not load."""
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{weights.path if weights else model}: not {model}'s weights: {error}"
        ) from error
