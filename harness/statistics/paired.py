"""Whether two rows differ. They met the same patients, so most of their luck is the same too."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .estimators import TAIL, Floats
from .jackknife import variance


class Replicates(NamedTuple):
    """What results keep of a figure for comparisons. Leading axes, if any, run over rows."""

    value: Floats
    left_out: Floats
    """(..., groups): the figure with each of the jackknife's groups left out."""
    folds: Floats
    """(..., folds): the figure in each fold."""
    unpaired_error: Floats
    """The standard error of any part of the figure that has no `left_out`."""


class Difference(NamedTuple):
    difference: Floats
    low: Floats
    high: Floats
    p_value: Floats


def paired_difference(a: Replicates, b: Replicates) -> Difference:
    """a - b, with a 95% interval. It must hold across patients, and across trainings too.

    The jackknife of the differences tests the first. It cannot see the noise of training, which
    moves all of a model's scores at once, so the folds' differences get a t-test as well. The
    weaker result counts. One pair has too few folds for the second test.
    """
    difference, tests = a.value - b.value, [across_patients(a, b)]
    if a.folds.shape[-1] > 2:
        tests.append(_test(difference, *_error_of_mean(a.folds - b.folds)))
    _, lows, highs, p_values = zip(*tests, strict=True)
    return Difference(difference, np.min(lows, 0), np.max(highs, 0), np.max(p_values, 0))


def across_patients(a: Replicates, b: Replicates) -> Difference:
    """Whether these very models differ, whatever further trainings would give."""
    error = np.sqrt(variance(a.left_out - b.left_out)) + np.hypot(
        a.unpaired_error, b.unpaired_error
    )
    return _test(a.value - b.value, error, a.left_out.shape[-1] - 1)


def difference_over_folds(a: Floats, b: Floats) -> Difference:
    """The paired t-test of a figure that each fold has, such as FID. Folds are the last axis."""
    return _test((a - b).mean(-1), *_error_of_mean(a - b))


def _error_of_mean(values: Floats) -> tuple[Floats, int]:
    """With its degrees of freedom."""
    count = values.shape[-1]
    return values.std(-1, ddof=1) / np.sqrt(count), count - 1


def _test(difference: Floats, error: Floats, freedom: int) -> Difference:
    half = special.stdtrit(freedom, 1 - TAIL) * error
    p_value = 2 * special.stdtr(freedom, -np.abs(difference) / (error + 1e-12))
    return Difference(difference, difference - half, difference + half, p_value)
