"""Where an attack's evidence meets the labels."""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from ..contracts import Evidence, ImageScores, NotMeasured, PatientScores, ReleaseScores, View
from ..contracts.record import record
from . import raw
from .estimators import (
    PASS_RATE,
    Floats,
    Interval,
    Ints,
    Labels,
    advantage,
    advantage_estimate,
    copied_share,
    excess_passed,
    leak_of,
    placements,
    roc_curve,
    slice_weights,
    true_positive_rate,
)
from .naming import named
from .permutation import LEVEL, joint_p_value

NEAR_COPY = 0.01
POWER = 1.96 + 0.84
"""Standard errors at which a 5% test finds a leak four times in five."""


@record
class Scores:
    """Label-blind evidence as it is kept for pooling folds: numbers, and whose each one is."""

    kind: Literal["copies", "images", "patients"]
    """Each patient's share of the near-copies, each image's score, or each patient's score."""
    values: Floats
    patients: Ints
    suspects: int
    released: int = 0

    def with_values(self, values: Floats) -> "Scores":
        return replace(self, values=values)

    def by_patient(self) -> "Scores":
        """Images' scores as one for each patient: whoever holds a scan holds all its slices."""
        means = np.bincount(self.patients, self.values) / np.bincount(self.patients)
        return replace(self, values=means, patients=np.arange(self.suspects))


@record
class Leak:
    """One attack's result."""

    public: dict[str, Any]
    """As it stands in results.json."""
    statistics: Floats
    """(tests, suspects): what the permutation tests compare. Private."""
    exhibit: tuple[str, Tensor] | None = None
    scores: Scores | None = None
    """Of one fold that is to be pooled with others. Private."""
    first_fold: Floats | None = None
    """Of pooled folds: a score for each suspect in fold 0, for the one-run audit. Private."""
    named: list[Labels] | None = None
    """In each fold, which suspects are named with near certainty. Private."""


def measure_leak(
    evidence: Evidence,
    patients: Tensor,
    member: Tensor,
    pixels: View | None = None,
) -> Leak:
    """The estimate, interval and test of checked evidence. Raw L1 and L3 are taken in `pixels`."""
    labels = member.numpy()
    if isinstance(evidence, ReleaseScores):
        interval, statistics, error, more = _of_release(evidence, labels)
        more |= raw.share_close_to_members(pixels, member[patients]) if pixels else {}
    elif isinstance(evidence, ImageScores):
        scored = patients if evidence.indices is None else patients[evidence.indices]
        interval, statistics, error, more = _of_images(evidence, scored.numpy(), labels)
    else:
        interval, statistics, error, more = _of_patients(evidence, labels)
        more |= raw.centroid_coverage(pixels, patients, member) if pixels else {}
    p_value = joint_p_value(statistics, labels)
    public = {
        **{name: float(value) for name, value in interval._asdict().items()},
        "leak": leak_of(interval.estimate, interval.high),
        "raw": None,
        "inverted": bool(interval.high < 0),
        "p_value": p_value,
        "found": p_value <= LEVEL,
        "detectable": min(1.0, POWER * error),
    }
    exhibit = evidence.exhibit if isinstance(evidence, PatientScores) else None
    scores = scores_in(evidence, patients, len(member))
    if scores.kind == "copies":
        return Leak(public | more, statistics, exhibit, scores)
    each = scores.by_patient() if scores.kind == "images" else scores
    who, more["named"] = named(each.values, each.patients, labels)
    auc = (1 + advantage_estimate(scores.values, scores.patients, labels[scores.patients])) / 2
    return Leak(public | more | {"auc": auc}, statistics, exhibit, scores, named=[who])


def scores_in(evidence: Evidence, patients: Tensor, suspects: int) -> Scores:
    """`patients` says whose each target image is."""
    everyone = np.arange(suspects)
    if isinstance(evidence, ReleaseScores):
        shares = _shares(evidence, suspects)
        return Scores("copies", shares, everyone, suspects, len(evidence.scores))
    values = evidence.scores.numpy()
    if isinstance(evidence, PatientScores):
        return Scores("patients", values[~np.isnan(values)], everyone[~np.isnan(values)], suspects)
    scored = patients if evidence.indices is None else patients[evidence.indices]
    return Scores("images", values, scored.numpy(), suspects)


def near_copies(evidence: ReleaseScores) -> Tensor:
    """Which released images score above all but 1% of the reference images."""
    return evidence.scores > torch.quantile(evidence.reference_scores, 1 - NEAR_COPY)


Estimated = tuple[Interval, Floats, float, dict[str, Any]]
"""The interval, the statistics, the estimate's deviation without a leak, and further figures."""


def _shares(evidence: ReleaseScores, suspects: int) -> Floats:
    copied = evidence.patients[near_copies(evidence)].numpy()
    return np.bincount(copied, minlength=suspects) / len(evidence.scores)


def _of_release(evidence: ReleaseScores, member: Labels) -> Estimated:
    shares, released = _shares(evidence, len(member)), len(evidence.scores)
    error = max(member.sum() * shares.std(ddof=1) * _sampling(member), 3 / released / 1.96)
    # The root keeps one much-copied patient from drowning out many who were copied once.
    statistics = np.sqrt(shares)[None]
    return copied_share(shares, member, released), statistics, float(error), {}


def _of_images(evidence: ImageScores, patients: Ints, member: Labels) -> Estimated:
    scores, weights = evidence.scores.numpy(), slice_weights(patients)
    # A leak and a hole can cancel in the scores, and not in their distance from the middle.
    spread = np.abs(scores - np.median(scores))
    statistics = np.stack(
        [
            np.bincount(patients, placements(each, each, weights) * weights)
            for each in (scores, spread)
        ]
    ).astype(float)
    more: dict[str, Any] = {
        "tpr_at_1_fpr": true_positive_rate(scores, patients, member, 0.01),
        "roc": roc_curve(scores, patients, member, int((~member[patients]).sum())),
        "spread": advantage(spread, patients, member)._asdict(),
    }
    plain = scores if evidence.raw_scores is None else evidence.raw_scores.numpy()
    inside = member[patients]
    if evidence.raw_summary == "mean":
        more |= {"raw": float(plain[inside].mean()), "raw_strangers": float(plain[~inside].mean())}
    else:
        auc = placements(plain[inside], plain[~inside], np.ones((~inside).sum())).mean()
        more["raw"] = max(0.0, 2 * float(auc) - 1)
    error = 2 * statistics[0].std(ddof=1) * _sampling(member)
    return advantage(scores, patients, member), statistics, float(error), more


def _of_patients(evidence: PatientScores, member: Labels) -> Estimated:
    scored = ~evidence.scores.isnan().numpy()
    scores, member = evidence.scores.numpy()[scored], member[scored]
    if min(member.sum(), (~member).sum()) < 2:
        raise NotMeasured("fewer than two members or two controls have a score")
    # Savage's scores weigh the top ranks most, as the estimate does, and lose less than one bar.
    savage = -np.log1p(-placements(scores, scores, np.ones(len(scores))))
    statistics = np.zeros((1, len(scored)))
    statistics[0, scored] = savage - savage.mean()
    error = math.sqrt(PASS_RATE / (1 - PASS_RATE)) * _sampling(member)
    curve = roc_curve(scores, np.arange(len(scores)), member, int((~member).sum()))
    return excess_passed(scores, member), statistics, error, {"facts": evidence.facts, "roc": curve}


def _sampling(member: Labels) -> float:
    return math.sqrt(1 / member.sum() + 1 / (~member).sum())
