import numpy as np
import pytest

from harness.auditing.bound import most_copied
from harness.auditing.pieces import HIGHEST_BAR, bar_for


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


def test_a_few_people_under_two_ids_hardly_lift_the_bar_for_pieces():
    strangers = np.tanh(np.random.default_rng(0).normal(0.6, 0.1, 300))
    with_twins = np.concatenate([strangers[3:], [0.99] * 3])
    assert strangers.max() < bar_for(strangers, 500) < bar_for(strangers, 50_000) <= HIGHEST_BAR
    assert bar_for(with_twins, 500) == pytest.approx(bar_for(strangers, 500), abs=0.02)
