"""Exact tests, by shuffling who is a member. Evidence is label-blind, so it is computed once."""

from functools import lru_cache

import numpy as np

from ..data.folds import LEAST_ON_A_SIDE
from .estimators import Floats, Labels

SHUFFLES = 3999
LEVEL = 0.05


def shuffled_labels(member: Labels, seed: int, shuffles: int = SHUFFLES) -> Labels:
    """The true labels in the first row, and shuffles of them in the others."""
    rows = np.random.default_rng(seed).permuted(np.tile(member, (shuffles + 1, 1)), axis=1)
    rows[0] = member
    return rows


def joint_p_value(statistics: Floats, member: Labels, seed: int = 0) -> float:
    """The p-value that members differ from controls, either way, in any row of `statistics`.

    Each row holds a number for each patient. The smallest of the rows' own p-values is compared
    with its law under shuffling (Westfall and Young), so trying many rows raises no false alarms.
    """
    return _smallest_p_value(statistics, _shuffles(member.tobytes(), seed))


def swap_p_value(statistics: Floats, sides: Labels, seed: int = 0) -> float:
    """The same for pairs of folds, whose coins are tossed again: `sides` is (pairs, suspects).

    Each row of `statistics` holds, pair after pair, a patient's number in the first fold less that
    in the second. So a toss moves the patient in both folds at once.
    """
    return _smallest_p_value(statistics, _tosses(sides.tobytes(), len(sides), seed))


def _smallest_p_value(statistics: Floats, labels: Labels) -> float:
    scaled = statistics / np.maximum(np.abs(statistics).max(1, keepdims=True), 1e-300)
    smallest = np.full(len(labels), len(labels))
    # Rounding makes sums that are equal in theory equal in fact.
    for sums in np.einsum("tp,sp->ts", scaled, labels).round(8):
        order = sums.argsort()
        ordered = sums[order]
        at_most = ordered.searchsorted(ordered, "right")
        at_least = len(sums) - ordered.searchsorted(ordered)
        smallest[order] = np.minimum(smallest[order], np.minimum(at_most, at_least))
    return float((smallest <= smallest[0]).mean())


@lru_cache(maxsize=1)
def _shuffles(member: bytes, seed: int) -> Labels:
    """Every row of a board is tested against the same ones."""
    return shuffled_labels(np.frombuffer(member, bool), seed)


@lru_cache(maxsize=1)
def _tosses(sides: bytes, pairs: int, seed: int) -> Labels:
    """Under the law of the true sides, which are tossed again if either is too small."""
    truth, rng = np.frombuffer(sides, bool).reshape(pairs, -1), np.random.default_rng(seed)
    suspects = truth.shape[1]
    rows = np.zeros((SHUFFLES + 1, pairs, suspects), bool)
    least = min(LEAST_ON_A_SIDE, suspects // 2)
    while (again := np.abs(2 * rows.sum(2) - suspects) > suspects - 2 * least).any():
        rows[again] = rng.integers(2, size=(again.sum(), suspects), dtype=bool)
    rows[0] = truth
    return rows.reshape(len(rows), -1)
