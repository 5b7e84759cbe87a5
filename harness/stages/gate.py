"""Fitting a gate, and scoring a pool with it."""

from ..contracts import Candidates, Context, Gate, State, Training, to_images
from ..errors import ContractError
from . import checks
from .generate import Pool


def fit_gate(context: Context, gate: Gate, training: Training) -> State:
    return gate.fit(training, context)


def score_pool(context: Context, gate: Gate, state: State, pool: Pool) -> Candidates:
    found: object = gate.score(state, to_images(pool.pixels), context)
    if not isinstance(found, Candidates):
        raise ContractError(f"score must return Candidates, not {type(found).__name__}")
    count = len(pool.pixels)
    return Candidates(
        checks.finite("the scores", found.scores, (count,)).double(),
        checks.finite("the embeddings", found.embeddings, (count, None)).float(),
    )
