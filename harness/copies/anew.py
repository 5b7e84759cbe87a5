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
from ..toolkit.restoring import restored, small
from .calibration import TINY
from .found import Found
from .whole import everyone

SHORTLIST, RIVALS = 16, 3
OWN_RIVALS = 0.6
"""The weight of an image's own next matches in what is usual. Its original's have the rest."""
MOST_STRANGERS, MOST_LEARNT_FROM = 1000, 1500
RARE, CHANCE = 0.01, 1e-3
"""The share of strangers who pass the bar for a count, and the level of that count's test."""
LEAST_PATIENTS, LEAST_EXCESS = 5, 3
"""Synthetic images are not quite like real ones, so a count must be many times what is due."""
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
    originals = torch.full((len(real),), -1)

    def match_real(rows: Tensor) -> None:
        if len(rows := rows[originals[rows] < 0].unique()):
            apart = patients[rows], patients
            own = recogniser.matches(
                bank.take(rows), bank, SHORTLIST, apart=apart, one_of_each=patients
            )
            likeness[rows], originals[rows] = own.likeness[:, : 1 + RIVALS], own.indices[:, 0]

    def scores_of(own: Tensor, best: Tensor) -> Tensor:
        usual = (each[:, 1 : 1 + RIVALS].nanmean(1) for each in (likeness[best], own))
        return own[:, 0] - torch.lerp(next(usual), next(usual), OWN_RIVALS)

    chosen = torch.randperm(len(real), generator=context.generator())[:MOST_STRANGERS]
    match_real(chosen)
    match_real(torch.cat([originals[chosen], best := found.indices[:, 0]]))
    strangers, scores = (
        scores_of(likeness[chosen], originals[chosen]),
        scores_of(found.likeness, best),
    )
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
    count = len(patients[scores > strangers.quantile(1 - RARE)].unique())
    due = len(scores) * (RARE + 1 / (len(strangers) + 1))
    is_rare = bool(special.pdtrc(count - 1, due) <= CHANCE)
    return count >= max(LEAST_PATIENTS, LEAST_EXCESS * due) and is_rare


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
