"""Intervals for figures that pool several folds, by leaving out one group of patients at a time.

The folds share their patients, so their estimates are not independent. A patient therefore leaves
all folds together.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from .estimators import TAIL, Floats, Interval, Ints, Labels

FEWEST_GROUPS, MOST_GROUPS = 8, 20
LEAST_IN_A_GROUP = 5
"""With fewer, a stored estimate without the group would say too much of single patients."""


def group_count(suspects: int) -> int:
    return min(suspects, MOST_GROUPS, max(FEWEST_GROUPS, suspects // LEAST_IN_A_GROUP))


def groups_of(suspects: int) -> Ints:
    """Each suspect's group. The split has put them in a random order."""
    return np.arange(suspects) % group_count(suspects)


def jackknife(figure: Callable[[Labels], float], groups: Ints) -> tuple[Interval, Floats]:
    """A figure of the patients that a mask keeps: its interval, and its values less each group."""
    estimate = figure(np.ones(len(groups), bool))
    left_out = np.array([figure(groups != each) for each in np.unique(groups)])
    half = float(special.stdtrit(len(left_out) - 1, 1 - TAIL)) * math.sqrt(variance(left_out))
    return Interval(estimate, estimate - half, estimate + half), left_out


def variance(left_out: Floats) -> Floats:
    """Of a figure, from its values less each group, which lie along the last axis."""
    return np.asarray((left_out.shape[-1] - 1) * left_out.var(-1))
