from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Candidates, Context, Selector, hookimpl, require_positive
from harness.learning.pca import principal_axes
from harness.neighbours import median_distance, squared_distances

from ._kernels import Kernel, quality
from ._thinning import halvings, thin


@dataclass(frozen=True)
class SKT(Selector):
    """A set that stands for the pool's safer part: Stein kernel thinning.

    Greedy Stein thinning corrects the pool towards a target density, and kernel thinning compresses
    the result (Li, Dwivedi and Mackey 2024). Regina et al. do not give their target. Ours is a
    mixture of Gaussians of deviation `smoothing`, one on each candidate in the pool's first
    `dimensions` whitened principal axes, weighted by its privacy rank to the power `strength`.
    """

    dimensions: int = 16
    smoothing: float = 0.7
    strength: float = 1.0

    def __post_init__(self) -> None:
        require_positive(self, "dimensions", "smoothing", "strength")
        if self.smoothing >= 1:
            raise ValueError(f"smoothing must be under 1, not {self.smoothing}")

    def select(self, candidates: Candidates, size: int, context: Context) -> Tensor:
        kernel = stein_kernel(*self.target(candidates, context)).stored()
        points = stein_thin(kernel, size << halvings(len(kernel), size))
        # A Stein kernel has mean 0 under its target.
        return thin(kernel, points, torch.zeros_like(kernel.diagonal), size, context)

    def target(self, candidates: Candidates, context: Context) -> tuple[Tensor, Tensor]:
        """The whitened candidates, and the gradient of the target's log density at each."""
        embeddings = candidates.embeddings.to(context.device)
        centred = embeddings - embeddings.mean(0)
        axes, variances = principal_axes(centred, self.dimensions)
        points = centred @ axes / variances.sqrt()
        log_weights = quality(candidates.scores, self.strength).log().to(points)
        # Shrinking the centres keeps the mixture as wide as the pool, so outliers gain nothing.
        middle = log_weights.softmax(0) @ points
        centres = middle + (points - middle) * (1 - self.smoothing**2) ** 0.5
        pulls = [
            (log_weights - squares / (2 * self.smoothing**2)).softmax(1) @ centres - points[rows]
            for rows, squares in squared_distances(points, centres)
        ]
        return points, torch.cat(pulls) / self.smoothing**2


def stein_kernel(points: Tensor, gradients: Tensor) -> Kernel:
    """The Langevin Stein kernel of k = (1 + r² / h²)^(-1/2), with h the median distance.

    k_p(x, y) = k s_x.s_y + k³ (d + (s_x - s_y).(x - y)) / h² - 3 k⁵ r² / h⁴
    """
    h2, d = median_distance(points) ** 2, points.shape[1]
    norms, own = points.square().sum(1), (points * gradients).sum(1)
    left, right = torch.cat([gradients, points], 1), torch.cat([points, gradients], 1)

    def block(i: Tensor, j: Tensor | slice) -> Tensor:
        r2 = (norms[i, None] + norms[j] - 2 * points[i] @ points[j].T).clamp_(min=0)
        k2 = 1 / (1 + r2 / h2)
        drift = d + own[i, None] + own[j] - left[i] @ right[j].T
        value: Tensor = gradients[i] @ gradients[j].T + k2 * (drift - 3 * k2 * r2 / h2) / h2
        return value * k2.sqrt()

    return Kernel(block, gradients.square().sum(1) + d / h2)


def stein_thin(kernel: Kernel, count: int) -> Tensor:
    """`count` picks, with repeats, each lowering the Stein discrepancy most."""
    cost = kernel.diagonal.double().clone()
    picks = []
    for _ in range(count):
        picks.append(cost.argmin()[None])
        cost.add_(kernel.rows(picks[-1])[0], alpha=2)
    return torch.cat(picks)


@hookimpl
def register_plugins() -> list[type]:
    return [SKT]
