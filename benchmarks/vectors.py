"""Stand-ins for a network's embeddings, which any machine can make at any size."""

import torch
from torch import Tensor

CLUSTERS = 40


def embeddings(count: int, width: int, seed: int) -> Tensor:
    """Clusters in turned axes, of which the k-th has variance k^-1.5. Seeds share the law."""
    law, draws = torch.Generator().manual_seed(width), torch.Generator().manual_seed(seed)
    axes = torch.linalg.qr(torch.randn(width, width, generator=law)).Q
    axes *= torch.arange(1, width + 1)[:, None] ** -0.75
    centres = torch.randn(CLUSTERS, width, generator=law)
    points = torch.empty(count, width)
    for part in points.split(4096):
        own = centres[torch.randint(CLUSTERS, (len(part),), generator=draws)]
        part.copy_((own + torch.randn(part.shape, generator=draws)) @ axes + 0.2)
    return points
