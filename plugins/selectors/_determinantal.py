"""Draws that favour sets of large volume: approximate and exact k-DPPs."""

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from harness.contracts import Context

from ._kernels import Kernel

NUGGET = 1e-4
"""Added to the diagonal, so that a kernel of low rank still has sets of any size."""
PROPOSALS = 128
MOST_EXACT = 20_000


def approximate_dpp(kernel: Kernel, quality: Tensor, size: int, context: Context) -> Tensor:
    """Draws for L = diag(quality) K diag(quality), each in proportion to its remaining variance."""
    return pivoted_cholesky(kernel, NUGGET, quality.square(), size, context)


def exact_dpp(kernel: Kernel, quality: Tensor, size: int, context: Context) -> Tensor:
    """A set S of `size` with probability in proportion to det L_S (Kulesza and Taskar 2012)."""
    if len(kernel) > MOST_EXACT:
        raise ValueError(f"the exact k-DPP takes at most {MOST_EXACT:,} candidates")
    matrix = kernel.matrix().double()
    matrix.diagonal().add_(NUGGET)
    quality = quality.to(matrix)
    values, vectors = torch.linalg.eigh(matrix.mul_(quality).mul_(quality[:, None]))
    logs = values.clamp(min=1e-300).log().cpu().numpy()
    basis = vectors[:, _draw_eigenvalues(logs, size, context.rng("eigenvalues"))]
    # For a projection, drawing in proportion to the remaining variance is exact.
    projection = Kernel(lambda i, j: basis[i] @ basis[j].T, basis.square().sum(1))
    return pivoted_cholesky(projection, 0.0, torch.ones(len(kernel)), size, context)


def pivoted_cholesky(
    kernel: Kernel, nugget: float, weights: Tensor, size: int, context: Context
) -> Tensor:
    """The pivots of a randomly pivoted Cholesky factorisation of K + nugget I.

    A block of pivots is proposed at once, and thinned by rejection to the law of drawing them one
    by one (Epperly, Tropp and Webber 2024), so that the work is done in matrix products.
    """
    rng, device = context.rng("pivots"), kernel.diagonal.device
    factor = kernel.diagonal.new_empty(size, len(kernel))
    remaining = kernel.diagonal.double().cpu().numpy() + nugget
    free = np.ones(len(kernel), dtype=bool)
    picks: list[int] = []
    while len(picks) < size:
        known = factor[: len(picks)]
        odds = remaining * weights.numpy() * free
        proposed = rng.choice(len(kernel), min(PROPOSALS, 4 * size), p=odds / odds.sum())
        index = torch.from_numpy(proposed).to(device)
        overlap = known[:, index]
        residual = (kernel.block(index, index) - overlap.T @ overlap).double().cpu().numpy()
        np.fill_diagonal(residual, remaining[proposed])
        kept, lower = _thin(residual, proposed, size - len(picks), rng)

        rows = kernel.rows(index[kept]).addmm_(overlap[:, kept].T, known, alpha=-1)
        rows = torch.linalg.solve_triangular(torch.from_numpy(lower).to(rows), rows, upper=False)
        factor[len(picks) : len(picks) + len(kept)] = rows
        remaining = np.maximum(remaining - rows.square_().sum(0).cpu().numpy(), nugget)
        free[proposed[kept]] = False
        picks += proposed[kept].tolist()
        context.progress(len(picks), size)
    return torch.tensor(picks)


def _thin(
    residual: npt.NDArray[np.float64],
    proposed: npt.NDArray[np.int64],
    most: int,
    rng: np.random.Generator,
) -> tuple[list[int], npt.NDArray[np.float64]]:
    """Keep each proposal with the share of its variance that those kept before it leave."""
    bars = rng.random(len(proposed)) * residual.diagonal()
    lower = np.zeros_like(residual)
    kept: list[int] = []
    for i in range(len(proposed)):
        if len(kept) < most and residual[i, i] > bars[i] and proposed[i] not in proposed[kept]:
            lower[i:, i] = residual[i:, i] / np.sqrt(residual[i, i])
            residual[i:, i:] -= np.outer(lower[i:, i], lower[i:, i])
            kept.append(i)
    return kept, lower[np.ix_(kept, kept)]


def _draw_eigenvalues(
    logs: npt.NDArray[np.float64], size: int, rng: np.random.Generator
) -> list[int]:
    """`size` of them, with probability in proportion to their product."""
    # table[n, k] is the log of the k-th elementary symmetric polynomial of the first n values.
    table = np.full((len(logs) + 1, size + 1), -np.inf)
    table[:, 0] = 0
    for n, log in enumerate(logs):
        table[n + 1, 1:] = np.logaddexp(table[n, 1:], log + table[n, :-1])
    chosen: list[int] = []
    for n in reversed(range(len(logs))):
        left = size - len(chosen)
        if left and rng.random() < np.exp(logs[n] + table[n, left - 1] - table[n + 1, left]):
            chosen.append(n)
    return chosen
