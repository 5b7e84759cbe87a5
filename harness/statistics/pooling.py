"""One leak from all the folds of a row. Folds 2j and 2j + 1 swap their members and controls."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from ..errors import ContractError, NotMeasured
from . import exposed
from .estimators import (
    Floats,
    Interval,
    Ints,
    Labels,
    advantage_estimate,
    excess_estimate,
    leak_of,
    roc_curve,
    within_reach,
)
from .jackknife import LEAST_IN_A_GROUP, groups_of, jackknife
from .leak import POWER, Leak, Scores
from .permutation import LEVEL, swap_p_value

LOW_RATE = 0.01
OF_A_FOLD = "estimate", "low", "high", "detectable"


def pool_leaks(leaks: Sequence[Leak], members: Labels, canaries: Labels | None = None) -> Leak:
    """The mean of the folds' estimates. `members` is (folds, suspects)."""
    folds = [leak.scores for leak in leaks if leak.scores]
    if (
        len({(each.kind, len(leak.statistics)) for each, leak in zip(folds, leaks, strict=True)})
        > 1
    ):
        raise ContractError("an attack must return the same kind of scores in every fold")
    interval, left_out = pooled_interval(folds, members)
    statistics, narrowing = between_partners(np.stack([leak.statistics for leak in leaks]))
    p_value = swap_p_value(statistics, members[::2])
    detectable = narrowing * fmean(leak.public["detectable"] for leak in leaks)
    # Folds that cancel exactly, as one release in both does, are no surer than each of them.
    if np.ptp(left_out) < 1e-12 and abs(interval.estimate) < 1 - 1e-9:
        interval = _as_wide_as_a_fold(interval.estimate, leaks)
        detectable = POWER / 1.96 * (interval.high - interval.low) / 2
    # With few suspects the jackknife can be too sure, and the test is exact.
    if p_value > LEVEL:
        interval = Interval(interval.estimate, min(interval.low, 0.0), max(interval.high, 0.0))
    public = {
        **interval._asdict(),
        "leak": leak_of(interval.estimate, interval.high),
        "inverted": interval.high < 0,
        "p_value": p_value,
        "found": p_value <= LEVEL,
        "detectable": min(1.0, detectable),
        "folds": [{name: leak.public[name] for name in OF_A_FOLD} for leak in leaks],
        "left_out": left_out.tolist() if _may_be_stored(folds) else None,
        **_means_of([leak.public for leak in leaks], "raw", "raw_strangers"),
    }
    if folds[0].kind == "images":
        public |= _of_images(folds, members, canaries)
    elif folds[0].kind == "patients":
        public |= {"facts": leaks[0].public["facts"], **_roc(folds, members)}
    else:
        least = 3 / sum(each.released for each in folds)
        public["detectable"] = max(public["detectable"], POWER * least / 1.96)
    who = [each for leak in leaks for each in leak.named or ()] or None
    if who:
        counts = [leak.public["named"] for leak in leaks]
        means = _means_of(counts, "false_rate", "by_chance")
        public["named"] = {"patients": math.ceil(fmean(map(np.sum, who))), **means}
    return Leak(public, statistics, leaks[0].exhibit, None, leaks[0].statistics[0], who)


def pooled_interval(folds: Sequence[Scores], members: Labels) -> tuple[Interval, Floats]:
    """The jackknife's interval, and the estimate with each of its groups left out."""

    def mean(kept: Labels) -> float:
        return fmean(_estimate(*each, kept) for each in zip(folds, members, strict=True))

    (estimate, low, high), left_out = jackknife(mean, groups_of(members.shape[1]))
    if folds[0].kind == "copies":  # The bound on a share that was never seen.
        least = 3 / sum(each.released for each in folds)
        return Interval(estimate, min(low, estimate - least), max(high, estimate + least)), left_out
    return within_reach(Interval(estimate, low, high), len(np.unique(folds[0].patients))), left_out


def _estimate(scores: Scores, member: Labels, kept: Labels) -> float:
    rows = kept[scores.patients]
    values, patients = scores.values[rows], scores.patients[rows]
    inside = member[patients]
    if inside.all() or not inside.any():
        raise NotMeasured("too few members or controls have a score for an interval")
    if scores.kind == "copies":
        return float(member.sum() * (values[inside].mean() - values[~inside].mean()))
    if scores.kind == "patients":
        return excess_estimate(values, inside)
    return advantage_estimate(values, patients, inside)


def between_partners(statistics: Floats) -> tuple[Floats, float]:
    """What swapping sides acts on, (tests, pairs x suspects), from (folds, tests, suspects).

    Beside it is the pooled estimate's deviation by chance, as a share of one fold's.
    """
    centred = statistics - statistics.mean(2, keepdims=True)
    differences = np.concatenate(list(centred[::2] - centred[1::2]), 1)
    apart, alone = (float(np.square(each).sum()) for each in (differences[0], centred[:, 0]))
    return differences, math.sqrt((apart / alone if alone else 1) / len(statistics))


def _as_wide_as_a_fold(estimate: float, leaks: Sequence[Leak]) -> Interval:
    below, above = (
        fmean(abs(leak.public[end] - leak.public["estimate"]) for leak in leaks)
        for end in ("low", "high")
    )
    return Interval(estimate, estimate - below, estimate + above)


def _may_be_stored(folds: Sequence[Scores]) -> bool:
    groups = groups_of(folds[0].suspects)
    sizes = (np.bincount(groups[np.unique(f.patients)], minlength=groups.max() + 1) for f in folds)
    return all(each.min() >= LEAST_IN_A_GROUP for each in sizes)


def _means_of(results: Sequence[dict[str, Any]], *names: str) -> dict[str, float | None]:
    values = {name: [each.get(name) for each in results] for name in names if name in results[0]}
    return {name: None if None in each else fmean(each) for name, each in values.items()}  # type: ignore[arg-type]


def _of_images(folds: Sequence[Scores], members: Labels, canaries: Labels | None) -> dict[str, Any]:
    by_patient = [each.by_patient() for each in folds]
    spreads = [each.with_values(np.abs(each.values - np.median(each.values))) for each in folds]
    whole = pooled_interval(by_patient, members)[0]
    worst = exposed.worst_tenth(folds, members)
    return {
        **_roc(folds, members),
        "spread": pooled_interval(spreads, members)[0]._asdict(),
        "by_patient": {**whole._asdict(), **_roc(by_patient, members)},
        "worst_tenth": worst and worst._asdict(),
        "canaries": None if canaries is None else exposed.among(canaries, folds, members)._asdict(),
    }


def _roc(folds: Sequence[Scores], members: Labels) -> dict[str, Any]:
    """The mean AUC, the curve, and its TPR at 1% FPR if 100 different controls have been scored.

    The curve is taken over all folds at once, each with its scores less their mean.
    """
    pairs = list(zip(folds, members, strict=True))
    auc = fmean((1 + advantage_estimate(f.values, f.patients, m[f.patients])) / 2 for f, m in pairs)
    values = np.concatenate([each.values - each.values.mean() for each in folds])
    patients: Ints = np.concatenate([f.patients + n * f.suspects for n, f in enumerate(folds)])
    curve = roc_curve(values, patients, members.ravel(), min(len(each.values) for each in folds))
    at_low_rate = next((true for false, true in curve if false == LOW_RATE), None)
    return {"auc": auc, "tpr_at_1_fpr": at_low_rate, "roc": curve}
