"""The selectors. Each is judged on a kernel that its peer or NumPy computes."""

from collections.abc import Iterator

import numpy as np
import torch
from harness_plugins.selectors.skt import SKT
from scipy.optimize import brentq
from scipy.spatial.distance import pdist

import harness
from harness.contracts import Candidates, Context
from harness.engine.execute import best_device

from ..vectors import embeddings
from .duel import Duel, timed

POOL, WIDTH = 4096, 512
SEEDS = range(5)


def kernel_matrix(points: np.ndarray) -> np.ndarray:
    """The selectors' RBF kernel, in the double precision that the peers take."""
    spread = points[np.linspace(0, len(points) - 1, 1000).astype(int)].astype(float)
    lengths = np.square(spread).sum(1)
    squares = (lengths[:, None] + lengths - 2 * spread @ spread.T)[np.triu_indices(1000, 1)]
    scaled = points.astype(float) / (0.5 * np.sqrt(np.median(squares)))
    halves = np.square(scaled).sum(1) / 2
    matrix = scaled @ scaled.T
    matrix -= halves
    matrix -= halves[:, None]
    return np.exp(matrix, out=matrix)


def dpp() -> Iterator[Duel]:
    from dppy.finite_dpps import FiniteDPP

    points = embeddings(POOL, WIDTH, 0)
    matrix, placed = kernel_matrix(points.numpy()), points.to(best_device())

    def their_draw() -> list[int]:
        process = FiniteDPP("likelihood", L=kernel_matrix(points.numpy()) * scale)
        return process.sample_exact_k_dpp(1024, random_state=0)

    def volume(picks: np.ndarray) -> float:
        return float(np.linalg.slogdet(matrix[np.ix_(picks, picks)])[1])

    # A k-DPP ignores the kernel's scale, and DPPy's polynomials overflow unless it is just so.
    values = np.linalg.eigvalsh(matrix).clip(0)
    scale = brentq(lambda scale: np.log1p(scale * values).sum() - 700, 0, 1e9)
    theirs = timed(their_draw)
    wanted = volume(theirs.answer)
    chance = [volume(harness.select("random", points, 1024, seed=seed)) for seed in SEEDS]
    # Single draws scatter about as much as uniform ones do.
    slack = 3 * np.sqrt(2) * np.std(chance, ddof=1)
    for stage, exact, target in [("exact k-DPP, 1,024 of 4,096", True, 3), ("`dpp`", False, 50)]:
        ours = timed(lambda exact=exact: harness.select("dpp", placed, 1024, exact=exact))
        found = volume(ours.answer)
        said = f"log det {found:.0f}, theirs {wanted:.0f}, at random {np.mean(chance):.0f}"
        agree = found > max(wanted - slack, *chance) and (not exact or found < wanted + slack)
        yield Duel(stage, "DPPy", theirs.seconds, ours.seconds, target, said, agree)


def kt() -> Iterator[Duel]:
    from goodpoints.kt import thin_K

    points = embeddings(POOL, WIDTH, 0)
    matrix, placed = kernel_matrix(points.numpy()), points.to(best_device())

    def their_thinning() -> np.ndarray:
        own = kernel_matrix(points.numpy())
        return thin_K(own, own, 2, seed=0, unique=True)

    def mmd(picks: np.ndarray) -> float:
        within = matrix[np.ix_(picks, picks)].mean()
        return float(np.sqrt(within - 2 * matrix[picks].mean() + matrix.mean()))

    theirs, ours = timed(their_thinning), timed(lambda: harness.select("kt", placed, 1024))
    ratio = mmd(ours.answer) / mmd(theirs.answer)
    said = f"MMD {ratio:.3f} of theirs"
    yield Duel(
        "`kt`, 1,024 of 4,096", "goodpoints", theirs.seconds, ours.seconds, 3, said, ratio < 1.1
    )


def skt() -> Iterator[Duel]:
    yield _stein(SKT(dimensions=WIDTH), "`skt`, 256 of 4,096, in all 512 dimensions")
    yield _stein(SKT(), "in its default 16 dimensions")


def _stein(selector: SKT, stage: str) -> Duel:
    """The peer has no target of its own, so both start from our points and gradients."""
    from stein_thinning.kernel import vfk0_imq
    from stein_thinning.thinning import thin

    context = Context(device=best_device())
    scores = torch.rand(POOL, generator=context.generator())
    target = selector.target(Candidates(scores, embeddings(POOL, WIDTH, 0)), context)
    x, s = (each.double().cpu().numpy() for each in target)
    scaling = np.eye(x.shape[1]) / np.median(pdist(x[:1000])) ** 2

    def discrepancy(picks: np.ndarray) -> float:
        rows = [vfk0_imq(x[picks], x[[i]], s[picks], s[[i]], scaling) for i in picks]
        return float(np.sqrt(np.mean(rows)))

    theirs = timed(lambda: thin(x, s, 256, standardize=False, preconditioner="med"))
    ours = timed(lambda: selector.thin(*target, 256, context).numpy())
    ratio = discrepancy(ours.answer) / discrepancy(theirs.answer)
    said = f"Stein discrepancy {ratio:.3f} of theirs"
    return Duel(stage, "stein-thinning", theirs.seconds, ours.seconds, 20, said, ratio < 1.1)
