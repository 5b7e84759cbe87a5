"""From a pool to a release: a gate scores the candidates, and a selector picks among the safer."""

import torch
from torch import Tensor

from ..contracts import Candidates, Context, Gate, Selector, State, Training, to_images
from ..contracts.gate import kept_by_gate
from ..engine.task import stage
from ..errors import ContractError
from . import checks
from .pool import Pool


@stage("fit gate", trains=True)
def fit_gate(context: Context, gate: Gate, training: Training) -> State:
    return gate.fit(training, context)


@stage("score")
def score_pool(context: Context, gate: Gate, state: State, pool: Pool) -> Candidates:
    found: object = gate.score(state, to_images(pool.pixels), context)
    if not isinstance(found, Candidates):
        raise ContractError(f"score must return Candidates, not {type(found).__name__}")
    count = len(pool.pixels)
    return Candidates(
        checks.finite("the scores", found.scores, (count,)).double(),
        checks.finite("the embeddings", found.embeddings, (count, None)).float(),
    )


@stage("select")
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
