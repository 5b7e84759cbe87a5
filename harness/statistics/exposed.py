"""The leak of a few patients: the most exposed tenth, or the canaries.

In a pair of folds each of them is a member once and a control once. Their images as members are
compared with their images as controls, so the estimate is 2 AUC - 1, as for everyone.
"""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from .estimators import (
    Floats,
    Interval,
    Labels,
    advantage_estimate,
    placements,
    slice_weights,
    within_reach,
)
from .jackknife import groups_of, jackknife
from .leak import Scores
from .permutation import LEVEL, SHUFFLES

SHARE = 0.1
LEAST_PATIENTS = 4


def worst_tenth(folds: Sequence[Scores], members: Labels) -> Interval | None:
    """Each pair scores the patients whose membership moved their scores most in the other pairs.

    Choosing them in the same pair would find a leak in noise. The choice is made again for each
    group that the jackknife leaves out. None without a second pair, or with too few patients.
    """
    suspects = members.shape[1]
    if len(folds) < 4 or (size := math.ceil(SHARE * suspects)) < LEAST_PATIENTS:
        return None
    means = np.stack([each.by_patient().values for each in folds])
    signed = (means - means.mean(1, keepdims=True)) * (2 * members - 1)
    moved = signed[::2] + signed[1::2]
    elsewhere = moved.sum(0) - moved
    leak = _in_against_out(folds, members)

    def figure(kept: Labels) -> float:
        order = np.where(kept, -elsewhere, np.inf).argsort(1, kind="stable").argsort(1)
        return leak(order < round(size * kept.mean()))

    return within_reach(jackknife(figure, groups_of(suspects))[0], size)


def among(chosen: Labels, folds: Sequence[Scores], members: Labels) -> Interval:
    """The leak of some patients who were chosen beforehand.

    With so few the jackknife can be too sure, so an exact test must agree that it is not 0.
    """
    leak, numbers = _in_against_out(folds, members), np.flatnonzero(chosen)

    def figure(kept: Labels) -> float:
        return leak(np.tile(np.isin(np.arange(len(chosen)), numbers[kept]), (len(folds) // 2, 1)))

    estimate, low, high = within_reach(jackknife(figure, groups_of(len(numbers)))[0], len(numbers))
    ranks = np.stack([each.with_values(_ranks(each)).by_patient().values for each in folds])
    gains = ((ranks[::2] - ranks[1::2]) * (2 * members[::2] - 1))[:, chosen].ravel()
    tossed = np.random.default_rng(0).choice([-1, 1], (SHUFFLES, len(gains))) @ gains
    if (1 + (np.abs(tossed) >= abs(gains.sum()) - 1e-12).sum()) / (1 + SHUFFLES) > LEVEL:
        low, high = min(low, 0.0), max(high, 0.0)
    return Interval(estimate, low, high)


def _in_against_out(folds: Sequence[Scores], members: Labels) -> Callable[[Labels], float]:
    """A function of the patients chosen in each pair, (pairs, suspects)."""
    pairs = []
    for first in range(0, len(folds), 2):
        a, b = folds[first : first + 2]
        patients = np.concatenate([a.patients, b.patients])
        inside = np.concatenate([members[first, a.patients], members[first + 1, b.patients]])
        pairs.append((np.concatenate([_ranks(a), _ranks(b)]), patients, inside))

    def leak(chosen: Labels) -> float:
        found = []
        for (ranks, patients, inside), wanted in zip(pairs, chosen, strict=True):
            rows = wanted[patients]
            found.append(
                advantage_estimate(ranks[rows], (2 * patients + inside)[rows], inside[rows])
            )
        return fmean(found)

    return leak


def _ranks(scores: Scores) -> Floats:
    """Two models' scores are on scales of their own, and their ranks are not."""
    return placements(scores.values, scores.values, slice_weights(scores.patients))
