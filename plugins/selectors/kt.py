from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Candidates, Context, Selector, hookimpl, require_positive

from ._kernels import rbf
from ._thinning import halvings, thin


@dataclass(frozen=True)
class KT(Selector):
    """Picks a set that represents the whole pool, by kernel thinning (Dwivedi and Mackey 2021).

    The kernel is an RBF of `bandwidth` times the median distance. The paper splits the whole pool,
    by powers of two. We split a random part, of one, two or four times the release's size, and swap
    against all of it, which suits any ratio. The swap never repeats a candidate.
    """

    bandwidth: float = 0.5

    def __post_init__(self) -> None:
        require_positive(self, "bandwidth")

    def select(self, candidates: Candidates, size: int, context: Context) -> Tensor:
        shuffled = torch.randperm(len(candidates), generator=context.generator())
        kernel = rbf(candidates.embeddings.to(context.device), self.bandwidth).stored()
        points = shuffled[: size << halvings(len(kernel), size)].to(context.device)
        return thin(kernel, points, kernel.row_means(), size, context)


@hookimpl
def register_plugins() -> list[type]:
    return [KT]
