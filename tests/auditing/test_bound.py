import numpy as np
import pytest

from harness.auditing.bound import most_copied


def test_with_nothing_close_the_bound_is_the_closed_form():
    assert most_copied(0, 200, 80, 80) == pytest.approx((1 - 0.02 ** (1 / 200)) / 0.005 ** (1 / 80))
    assert most_copied(5, 5, 80, 80) == most_copied(0, 200, 0, 80) == 1


@pytest.mark.parametrize(
    ("share", "sensitivity"), [(0.02, 1), (0.05, 0.8), (0.1, 0.75), (0.3, 0.9)]
)
def test_the_bound_covers_the_true_share(share, sensitivity):
    rng = np.random.default_rng(0)
    draws = zip(rng.binomial(200, share * sensitivity, 500), rng.binomial(80, sensitivity, 500))  # noqa: B905
    assert (
        np.mean([most_copied(close, 200, traced, 80) >= share for close, traced in draws]) >= 0.97
    )
