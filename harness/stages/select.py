"""From a scored pool to the indices of a release."""

import torch
from torch import Tensor

from ..contracts import Candidates, Context, Selector
from ..contracts.gate import kept_by_gate
from ..errors import ContractError
from . import checks


def select_release(
    context: Context,
    selector: Selector,
    scored: Candidates,
    drop: float,
    size: int,
    may_fall_short: bool,
) -> Tensor:
    """Drop the riskiest share, and let the selector pick from the rest."""
    shuffled = torch.randperm(len(scored), generator=context.generator("ties"))
    safest_first = shuffled[scored.scores[shuffled].argsort(descending=True, stable=True)]
    kept = safest_first[: kept_by_gate(len(scored), drop)].sort().values
    if len(kept) < size:
        if may_fall_short:
            return kept
        raise ContractError(f"only {len(kept)} candidates are left for a release of {size}")
    picks = selector.select(Candidates(scored.scores[kept], scored.embeddings[kept]), size, context)
    return kept[checks.indices("the picks", picks, size, len(kept))].sort().values
