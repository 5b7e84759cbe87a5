"""FID, PRDC and the LPIPS audit."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import asdict

import torch

from harness import metrics
from harness.contracts import Context, to_images
from harness.data.phantoms import phantoms
from harness.engine.execute import best_device
from harness.measures.neighbours import shortlisted_lpips
from harness.metrics.perceptual import LPIPS
from harness.toolkit.neighbours import nearest
from harness.toolkit.resizing import at_most

from ..vectors import embeddings
from .duel import Duel, timed

FAKE, REAL, TRAINING, WIDTH = 5000, 1986, 7945, 2048


def fid() -> Iterator[Duel]:
    from torch_fidelity.metric_fid import fid_features_to_statistics as statistics
    from torch_fidelity.metric_fid import fid_statistics_to_metric as distance

    fake, real = embeddings(FAKE, WIDTH, 0) * 1.05, embeddings(REAL, WIDTH, 1)
    their_real, our_real = statistics(real), metrics.fit_gaussian(real.to(best_device()))
    training = embeddings(TRAINING, WIDTH, 2)
    their_training = statistics(training)
    our_training = metrics.fit_gaussian(training.to(best_device()))
    for stage, their_side, our_side in [
        ("FID, 5,000 against 1,986 vectors of 2,048", lambda: statistics(real), real),
        ("with the real side reused by both", lambda: their_real, our_real),
        ("against 7,945", lambda: statistics(training), training),
        ("with those reused by both", lambda: their_training, our_training),
    ]:
        theirs = timed(lambda side=their_side: distance(statistics(fake), side(), False))
        ours = timed(lambda side=our_side: metrics.frechet_distance(fake.to(best_device()), side))
        gap = abs(ours.answer / theirs.answer["frechet_inception_distance"] - 1)
        said = f"differ by {gap:.0e}"
        target = None if our_side is training else 3
        yield Duel(stage, "torch-fidelity", theirs.seconds, ours.seconds, target, said, gap < 1e-4)


def prdc() -> Iterator[Duel]:
    from prdc import compute_prdc

    fake, real = embeddings(FAKE, WIDTH, 0) * 1.02, embeddings(REAL, WIDTH, 1)
    with redirect_stdout(io.StringIO()):
        theirs = timed(lambda: compute_prdc(real.numpy(), fake.numpy(), 5))
    ours = timed(lambda: asdict(metrics.prdc(real.to(best_device()), fake)))
    gap = max(abs(value / theirs.answer[name] - 1) for name, value in ours.answer.items())
    said = f"differ by {gap:.0e}"
    yield Duel(
        "PRDC, 5,000 against 1,986", "prdc", theirs.seconds, ours.seconds, 5, said, gap < 1e-4
    )


def lpips() -> Iterator[Duel]:
    from torchvision.models import alexnet

    # The work does not depend on the trunk's values, so nothing need be downloaded.
    torch.manual_seed(0)
    ours = LPIPS(alexnet().state_dict(), best_device())
    for side, patients in [(32, 70), (256, 14)]:
        yield _audit(ours, side, patients)


def _audit(lpips: LPIPS, side: int, patients: int) -> Duel:
    """Five candidates for every two members, as at the paper's size."""
    device, real = best_device(), phantoms(side, patients, 20).images
    bank, pool = real.pixels.tensor_split([2 * len(real) // 7])
    coarse = (at_most(to_images(each), 16).flatten(1) for each in (pool, bank))
    shortlist = nearest(*coarse, 5).indices

    @torch.no_grad()
    def pair_by_pair() -> torch.Tensor:
        a, b = (to_images(each.to(device)).expand(-1, 3, -1, -1) for each in (pool, bank))
        pairs = ((i, j) for i, near in enumerate(shortlist) for j in near)
        return torch.tensor([float(lpips.network(a[i, None], b[j, None])) for i, j in pairs])

    theirs = timed(pair_by_pair)
    ours = timed(lambda: shortlisted_lpips(lpips, pool, bank, shortlist, Context(device=device)))
    gap = float((ours.answer.flatten() / theirs.answer - 1).abs().max())
    stage = f"LPIPS, shortlists of 5 for {len(pool):,} images of {side} px"
    said = f"differ by {gap:.0e}"
    return Duel(stage, "lpips, pair by pair", theirs.seconds, ours.seconds, 3, said, gap < 1e-4)
