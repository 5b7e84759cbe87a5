from types import SimpleNamespace

import pytest

from harness.measures.leaks import FoldEstimate
from harness.results.cancelling import cancels_between_folds, leaks_in_a_fold


@pytest.mark.parametrize(
    ("size", "detectable", "clear"), [(2e-15, 2e-17, False), (0.05, 0.06, False), (0.3, 0.06, True)]
)
def test_folds_cancel_only_beyond_chance_and_rounding(size, detectable, clear):
    folds = [
        FoldEstimate(estimate=each, low=each - 0.04, high=each + 0.04, detectable=detectable)
        for each in (size, -size)
    ]
    results = [SimpleNamespace(folds=folds)]
    assert cancels_between_folds(results) is leaks_in_a_fold(results) is clear
