import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from harness.contracts import Candidates, Context, State, Training, after_fit, hookimpl
from harness.toolkit import Neighbours, nearest, nearest_others, nt_xent, principal_axes

from ._autoencoder import Autoencoder, AutoencoderGate


@dataclass(frozen=True)
class Geodesic(AutoencoderGate):
    """Rejects the images that have the shortest path to a training image, on a neighbour graph.

    An edge costs more where training images are sparse. The latents of a contrastive autoencoder
    are pooled to a `grid`, and whitened to `dimensions`. Each training image and candidate is
    joined to its nearest `neighbours`, at a cost of
        w_ij = |y_i - y_j|² (1 / rho_i + 1 / rho_j) / 2,
    where rho is the mean Gaussian kernel to the `density_neighbours` nearest training images. d_geo
    is the root of the cheapest path's cost (Regina et al. 2026, section 3.4).

    We depart from the paper in two ways. The score is log(1 + d_geo), in the same order, since
    d_geo itself overflows far from the data. And each candidate is also joined to its nearest
    training image. Otherwise a cluster of copies, linked only to each other, would count as
    infinitely safe.
    """

    grid: int = 4
    temperature: float = 0.2
    contrastive_weight: float = 0.05
    dimensions: int = 32
    neighbours: int = after_fit(10)
    density_neighbours: int = after_fit(10)

    transductive = True

    def train(self, train: Training, context: Context) -> State:
        def pair_loss(first: Tensor, second: Tensor) -> Tensor:
            return self.contrastive_weight * nt_xent(first, second, self.temperature)

        return self._train(train, context, self.grid, pair_loss)

    def read(self, network: Autoencoder, latents: Tensor) -> Tensor:
        descriptors: Tensor = network.pool(latents)
        return descriptors

    def remember(self, vectors: Tensor) -> dict[str, Tensor]:
        mean, deviation = vectors.mean(0), vectors.std(0).clamp(min=1e-6)
        axes, variances = principal_axes((vectors - mean) / deviation, self.dimensions)
        whitening = axes / variances.sqrt() / deviation[:, None]
        return {"mean": mean, "whitening": whitening, "bank": (vectors - mean) @ whitening}

    def judge(self, members: dict[str, Tensor], vectors: Tensor) -> Candidates:
        points = (vectors - members["mean"]) @ members["whitening"]
        costs = log_path_costs(points, members["bank"], self.neighbours, self.density_neighbours)
        return Candidates(functional.softplus(costs / 2), points)


def log_path_costs(points: Tensor, bank: Tensor, k: int, density_k: int) -> Tensor:
    """log d_geo² of each point. All stays in logarithms, where densities cannot underflow."""
    nodes = torch.cat([bank, points])
    index = torch.arange(len(nodes), device=nodes.device)
    density_k = min(density_k, len(bank) - 1)
    parts = nearest_others(bank, density_k), nearest(points, bank, density_k)
    to_bank = Neighbours(*map(torch.cat, zip(*parts, strict=True)))
    distances = to_bank.distances.double()
    # The kernel's width is the training images' median distance to their last such neighbour.
    sigma = distances[: len(bank), -1].median().clamp(min=1e-6)
    log_rho = (-distances.square() / (2 * sigma**2)).logsumexp(1) - math.log(density_k)

    graph = nearest_others(nodes, min(k, len(nodes) - 1))
    ends = torch.cat([graph.indices, to_bank.indices[:, :1]], 1)
    lengths = torch.cat([graph.distances.double(), distances[:, :1]], 1)
    log_w = 2 * lengths.log() + torch.logaddexp(-log_rho[:, None], -log_rho[ends]) - math.log(2)
    i, j = index.repeat_interleave(ends.shape[1]), ends.flatten()
    starts, stops, log_w = torch.cat([i, j]), torch.cat([j, i]), log_w.flatten().repeat(2)

    # Bellman-Ford from all training images at once: paths are a few edges long.
    costs = torch.full_like(log_rho, torch.inf)
    costs[: len(bank)] = -torch.inf
    while True:
        relaxed = costs.scatter_reduce(0, stops, torch.logaddexp(costs[starts], log_w), "amin")
        if not (relaxed < costs).any():
            return costs[len(bank) :]
        costs = relaxed


@hookimpl
def register_plugins() -> list[type]:
    return [Geodesic]
