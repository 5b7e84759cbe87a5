from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from harness.contracts import Candidates, Context, State, Training, after_fit, hookimpl
from harness.toolkit import nearest, nearest_others

from ._autoencoder import Autoencoder, AutoencoderGate

CHUNK = 256


class Patches(NamedTuple):
    """The local PCA at each of n embeddings."""

    tangents: Tensor
    """U: (n, r, d), orthonormal rows."""
    variances: Tensor
    """lambda: (n, r)."""
    normal_variance: Tensor
    """sigma_perp²: (n,), the neighbours' mean squared distance from the tangent plane."""


@dataclass(frozen=True)
class RAM(AutoencoderGate):
    """Rejects the images nearest to the manifold of training images (Riemannian anti-memory).

    A 128-d metric head h is trained contrastively under alpha d_par² + beta d_perp², with the local
    PCA taken within each batch. Then each training embedding h_j gets a patch of `tangents`
    directions from its `neighbours`, and with D = h(g) - h_j the score is the root of the least

        sum_l (u_l.D)² / (lambda_l + eta) + |D - U U'D|² / (sigma_perp² + eta)

    over the `shortlist` nearest j (Regina et al. 2026, sections 3.3 and 3.4).
    """

    grid: int = 4
    neighbours: int = 16
    tangents: int = 6
    alpha: float = 0.5
    beta: float = 2.0
    eta: float = 1e-3
    contrastive_weight: float = 0.05
    shortlist: int = after_fit(8)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tangents >= self.neighbours:
            raise ValueError("tangents must be fewer than neighbours")

    def train(self, train: Training, context: Context) -> State:
        return self._train(train, context, self.grid, self._pair_loss)

    def read(self, network: Autoencoder, latents: Tensor) -> Tensor:
        return network.project(latents)

    def remember(self, vectors: Tensor) -> dict[str, Tensor]:
        return {"bank": vectors, **self.patches(vectors)._asdict()}

    def judge(self, members: dict[str, Tensor], vectors: Tensor) -> Candidates:
        bank, least = members["bank"], []
        near = nearest(vectors, bank, min(self.shortlist, len(bank))).indices
        for points, j in zip(vectors.split(CHUNK), near.split(CHUNK), strict=True):
            offsets = (points[:, None] - bank[j]).flatten(0, 1)[:, None]
            patches = Patches(*(members[name][j.flatten()] for name in Patches._fields))
            along, across = self.parts(offsets, patches)
            least.append((along + across).view_as(j).amin(1))
        return Candidates(torch.cat(least).sqrt(), vectors)

    @torch.no_grad()
    def patches(self, points: Tensor) -> Patches:
        """The PCA of each point's neighbours, about their mean."""
        k = min(self.neighbours, len(points) - 1)
        found = []
        for near in nearest_others(points, k).indices.split(CHUNK):
            centred = points[near] - points[near].mean(1, keepdim=True)
            _, singular, axes = torch.linalg.svd(centred, full_matrices=False)
            variances, r = singular.square() / max(1, k - 1), self.tangents
            found.append((axes[:, :r].clone(), variances[:, :r], variances[:, r:].sum(1)))
        return Patches(*(torch.cat(each) for each in zip(*found, strict=True)))

    def parts(self, offsets: Tensor, patches: Patches) -> tuple[Tensor, Tensor]:
        """d_par² and d_perp², both (n, m), of m offsets (n, m, d) from each of n patches."""
        along = (offsets @ patches.tangents.mT).square()
        across = (offsets.square().sum(2) - along.sum(2)).clamp(min=0)
        return (
            (along / (patches.variances[:, None] + self.eta)).sum(2),
            across / (patches.normal_variance[:, None] + self.eta),
        )

    def _pair_loss(self, first: Tensor, second: Tensor) -> Tensor:
        if len(first) < 2:
            return first.new_zeros(())
        along, across = self.parts(second - first[:, None], self.patches(first))
        partners = torch.arange(len(first), device=first.device)
        logits = -(self.alpha * along + self.beta * across)
        return self.contrastive_weight * functional.cross_entropy(logits, partners)


@hookimpl
def register_plugins() -> list[type]:
    return [RAM]
