"""Images as the vectors of a space."""

import torch
from torch import Tensor

from ..cache.pretrained import WeightsFile, refused_by_name
from ..contracts import Context, ImageSet, Space, to_images
from ..engine.task import stage
from ..release import checks
from ..release.pool import Pool
from ..toolkit.inference import batch_size

NETWORK_SIDE = 64
"""Networks enlarge small images, so batches are sized as for at least this."""


@stage("embed")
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


@stage("embed")
def take(context: Context, vectors: Tensor, rows: Tensor) -> Tensor:
    return vectors[rows]
