"""Searching for images that copy no real one, and still show its patient, as another scan would."""

import math
from dataclasses import replace

import torch
from scipy import special
from torch import Tensor

from ..contracts import Context, ImageSet, Suspects
from ..engine.task import stage
from ..release.pool import Pool
from ..toolkit.recognition import Recogniser
from ..toolkit.resizing import small
from ..toolkit.restoring import restored
from .calibration import TINY
from .found import Found
from .whole import everyone

SHORTLIST, RIVALS = 16, 3
OWN_RIVALS = 0.6
"""The weight of an image's own next matches in what is usual. Its original's have the rest."""
MOST_STRANGERS, MOST_LEARNT_FROM = 1000, 1500
SURE = 0.99
RARE, CHANCE = 0.01, 1e-3
"""The share of strangers who pass the bar for a count, and the level of that count's test."""
LEAST_PATIENTS, LEAST_EXCESS = 5, 1.5
"""Synthetic images are not quite like real ones, so a count must be well above what is due."""
WRONGLY_TRACED = 0.1
LONE_CHANCE = 0.003
"""That any of an innocent set's images passes the bar for a single image."""


@stage("match")
def find_anew(
    context: Context, suspects: Suspects, dev: ImageSet, pool: Pool, copies: list[Found]
) -> Found:
    """For each image that is not among the `copies`, the patient whom it resembles most.

    Its score is how far that patient stands out from the next ones.
    """
    real = everyone(suspects, dev)
    images, made = small(real.pixels), restored(small(pool.pixels), real.pixels).release
    # Both sets have a say alike, or strangers' real images would score unlike innocent ones.
    step = math.ceil((len(images) + len(made)) / MOST_LEARNT_FROM)
    recogniser = Recogniser(torch.cat([images[::step], made[::step]]), context)
    bank, patients = recogniser.traits(images), real.patients
    del images
    found = recogniser.matches(recogniser.traits(made), bank, SHORTLIST, one_of_each=patients)
    likeness = torch.full((len(real), 1 + RIVALS), torch.nan)
    originals = torch.full(likeness.shape, -1)

    def match_real(rows: Tensor) -> None:
        if len(rows := rows[originals[rows, 0] < 0].unique()):
            apart, asked = (patients[rows], patients), bank.take(rows)
            own = recogniser.matches(asked, bank, SHORTLIST, apart=apart, one_of_each=patients)
            likeness[rows], originals[rows] = (each[:, : 1 + RIVALS] for each in own)

    def scores_of(own: Tensor, best: Tensor, whose: Tensor) -> Tensor:
        """A stranger is not among their match's rivals, as no synthetic image is."""
        is_self = patients[originals[best]] == whose[:, None]
        theirs = likeness[best].gather(1, is_self.int().argsort(dim=1, stable=True)[:, :RIVALS])
        return own[:, 0] - theirs.nanmean(1).lerp(own[:, 1 : 1 + RIVALS].nanmean(1), OWN_RIVALS)

    chosen = torch.randperm(len(real), generator=context.generator())[:MOST_STRANGERS]
    match_real(chosen)
    match_real(torch.cat([originals[chosen, 0], best := found.indices[:, 0]]))
    strangers = scores_of(likeness[chosen], originals[chosen, 0], patients[chosen])
    scores = scores_of(found.likeness, best, torch.full_like(best, -1))
    known = torch.cat([each.images[each.are_copies] for each in copies])
    rows = (~torch.isin(torch.arange(len(made)), known)).nonzero()[:, 0]
    best = best[rows]
    return judged(Found(rows, best, patients[best], 1 - scores[rows], 1 - strangers))


def judged(found: Found) -> Found:
    """In units of the threshold that these pairs call for."""
    gaps, strangers = (each * found.threshold for each in (found.distances, found.strangers))
    threshold = 1 - min(0.99, _bar(1 - gaps, found.patients, 1 - strangers)) + TINY
    return replace(
        found, distances=gaps / threshold, strangers=strangers / threshold, threshold=threshold
    )


def are_many(found: Found) -> bool:
    """Whether more patients stand out than strangers' images would make by chance."""
    return _are_many(-found.distances, found.patients, -found.strangers)


def _are_many(scores: Tensor, patients: Tensor, strangers: Tensor) -> bool:
    """Few strangers set an unsure bar, so the share who would pass it is taken at its upper limit.

    They often match in mutual pairs, and so count half.
    """
    count, half = len(patients[scores > strangers.quantile(1 - RARE)].unique()), len(strangers) / 2
    due = len(scores) * special.betaincinv(RARE * half + 1, (1 - RARE) * half, SURE)
    is_rare = special.pdtrc(count - 1, due) <= CHANCE
    return bool(count >= max(LEAST_PATIENTS, LEAST_EXCESS * due) and is_rare)


def _bar(scores: Tensor, patients: Tensor, strangers: Tensor) -> float:
    """Far out in the strangers' tail, which is taken to fall off exponentially.

    If many patients stand out, it comes down to where a tenth of those are wrongly traced
    (Benjamini and Hochberg).
    """
    common, usual = strangers.quantile(torch.tensor([0.7, 0.9])).tolist()
    steps = math.log(0.1 * max(1, len(scores)) / LONE_CHANCE, 3)
    lone: float = usual + max(usual - common, 0.005) * steps
    if not _are_many(scores, patients, strangers):
        return lone
    ordered = scores.sort(descending=True).values
    higher = len(strangers) - torch.searchsorted(strangers.sort().values, ordered)
    due = len(scores) * higher / len(strangers)
    traced = ordered[due <= WRONGLY_TRACED * torch.arange(1, len(scores) + 1)]
    return float(min(lone, float(strangers.quantile(1 - RARE)), *traced[-1:].tolist()))
