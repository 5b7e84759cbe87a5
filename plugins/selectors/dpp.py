from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Candidates, Context, Selector, hookimpl, require_positive

from ._determinantal import approximate_dpp, exact_dpp
from ._kernels import quality, rbf


@dataclass(frozen=True)
class DPP(Selector):
    """Picks a diverse set, by a determinantal point process (DPP) on the gate's embeddings.

    The kernel is an RBF of `bandwidth` times the median distance. Each pick is drawn in proportion
    to its remaining variance, which approximates a k-DPP (Kulesza and Taskar 2012) and is fast on a
    large pool. `exact = true` draws from the true k-DPP, at a cost cubic in the pool.
    """

    bandwidth: float = 0.5
    exact: bool = False

    def __post_init__(self) -> None:
        require_positive(self, "bandwidth")

    def select(self, candidates: Candidates, size: int, context: Context) -> Tensor:
        kernel = rbf(candidates.embeddings.to(context.device), self.bandwidth)
        draw = exact_dpp if self.exact else approximate_dpp
        return draw(kernel, self._quality(candidates), size, context)

    def _quality(self, candidates: Candidates) -> Tensor:
        return torch.ones(len(candidates), dtype=torch.float64)


@dataclass(frozen=True)
class WDPP(DPP):
    """Picks a diverse set as `dpp` does, and favours the images that the gate scores as safer.

    The DPP's matrix is L = diag(q) K diag(q), where K is the kernel and q is each image's quality
    (Regina et al. 2026, section 3.4). The paper does not say how the gate's scores become q: ours
    is a score's rank in (0, 1], to the power `strength`.
    """

    strength: float = 1.0

    def __post_init__(self) -> None:
        require_positive(self, "bandwidth", "strength")

    def _quality(self, candidates: Candidates) -> Tensor:
        return quality(candidates.scores, self.strength)


@hookimpl
def register_plugins() -> list[type]:
    return [DPP, WDPP]
