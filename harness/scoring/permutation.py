"""Exact tests, by shuffling who is a member. Evidence is label-blind, so it is computed once."""

from functools import lru_cache

import numpy as np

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
    labels = _shuffles(member.tobytes(), seed)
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
