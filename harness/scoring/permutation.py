"""Exact tests, by shuffling who is a member. Evidence is label-blind, so it is computed once."""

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
    labels = shuffled_labels(member, seed)
    scaled = statistics / np.maximum(np.abs(statistics).max(1, keepdims=True), 1e-300)
    # Rounding makes sums that are equal in theory equal in fact.
    sums = np.concatenate([part @ scaled.T for part in np.array_split(labels, 16)]).T.round(8)
    tails = []
    for row in sums:
        ordered = np.sort(row)
        at_most, at_least = (
            np.searchsorted(ordered, row, "right"),
            len(row) - np.searchsorted(ordered, row),
        )
        tails.append(np.minimum(at_most, at_least))
    smallest = np.min(tails, axis=0)
    return float((smallest <= smallest[0]).mean())
