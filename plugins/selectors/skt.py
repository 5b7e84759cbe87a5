from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Candidates, Context, Selector, hookimpl, require_positive
from harness.toolkit import median_distance, principal_axes, squared_distances

from ._kernels import Index, Kernel, quality
from ._thinning import halvings, thin


@dataclass(frozen=True)
class SKT(Selector):
    """Picks a set that represents the safer part of the pool, by Stein kernel thinning.

    Greedy Stein thinning corrects the pool towards a target density, and kernel thinning compresses
    the result (Li, Dwivedi and Mackey 2024). They make as many greedy picks as there are points,
    and we stop at four times the release's size. Regina et al. do not give their target. Ours is a
    mixture of Gaussians of deviation `smoothing`, one on each candidate in the pool's first
    `dimensions` whitened principal axes, weighted by the rank of its gate's score to the power
    `strength`.
    """

    dimensions: int = 16
    smoothing: float = 0.7
    strength: float = 1.0

    def __post_init__(self) -> None:
        require_positive(self, "dimensions", "smoothing", "strength")
        if self.smoothing >= 1:
            raise ValueError(f"smoothing must be under 1, not {self.smoothing}")

    def select(self, candidates: Candidates, size: int, context: Context) -> Tensor:
        return self.thin(*self.target(candidates, context), size, context)

    def thin(self, points: Tensor, gradients: Tensor, size: int, context: Context) -> Tensor:
        """`size` of the points, towards the density whose logarithm has these gradients."""
        kernel = stein_kernel(points, gradients).stored()
        count = size << halvings(len(kernel), size)
        # A Stein kernel has mean 0 under its target.
        mean = torch.zeros_like(kernel.diagonal)
        return thin(kernel, stein_thin(kernel, count), mean, size, context)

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
        pulled = torch.empty_like(points)
        for rows, squares in squared_distances(points, centres):
            logits = torch.add(log_weights, squares, alpha=-0.5 / self.smoothing**2, out=squares)
            # The floor keeps clear of subnormal numbers, on which a CPU crawls.
            shares = logits.sub_(logits.amax(1, keepdim=True)).clamp_(min=-40).exp_()
            pulled[rows] = shares @ centres / shares.sum(1, keepdim=True)
        return points, (pulled - points) / self.smoothing**2


def stein_kernel(points: Tensor, gradients: Tensor) -> Kernel:
    """The Langevin Stein kernel of k = (1 + r² / h²)^(-1/2), with h the median distance.

    k_p(x, y) = k s_x.s_y + k³ (d + (s_x - s_y).(x - y)) / h² - 3 k⁵ r² / h⁴
    """
    h2, d = median_distance(points) ** 2, points.shape[1]
    norms, own = points.square().sum(1), (points * gradients).sum(1)
    left, right = torch.cat([gradients, points], 1), torch.cat([points, gradients], 1)

    def block(i: Index, j: Index) -> Tensor:
        r2 = (norms[i, None] + norms[j]).addmm_(points[i], points[j].T, alpha=-2).relu_()
        k2 = r2.div_(h2).add_(1).reciprocal_()
        # k² r² / h² = 1 - k², which folds the last term into the second.
        second = (d - 3 + own[i, None] + own[j]).addmm_(left[i], right[j].T, alpha=-1)
        value = second.add_(k2, alpha=3).mul_(k2).addmm_(gradients[i], gradients[j].T, beta=1 / h2)
        return value.mul_(k2.sqrt_())

    return Kernel(block, gradients.square().sum(1) + d / h2)


def stein_thin(kernel: Kernel, count: int) -> Tensor:
    """`count` picks, with repeats, each lowering the Stein discrepancy most."""
    cost = (kernel.diagonal.double() / 2).cpu().numpy()
    picks = []
    for _ in range(count):
        picks.append(int(cost.argmin()))
        cost += kernel.row(picks[-1])
    return torch.tensor(picks, device=kernel.diagonal.device)


@hookimpl
def register_plugins() -> list[type]:
    return [SKT]
