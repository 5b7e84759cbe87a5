import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from harness.contracts import ImageScores
from harness.statistics import estimators
from harness.statistics.estimators import advantage, copied_share, excess_passed, true_positive_rate
from harness.statistics.leak import measure_leak
from harness.statistics.permutation import joint_p_value

MEMBER = np.arange(90) < 60


def slices(rng, shift=0.0):
    """Patients of unequal size, whose slices share most of their score."""
    patients = np.repeat(np.arange(90), rng.integers(1, 30, 90))
    own = rng.normal(size=90) * 0.9 + shift * MEMBER
    return own[patients] + rng.normal(size=len(patients)) * np.sqrt(1 - 0.9**2), patients


def assert_calibrated(intervals, truth, mean=None):
    estimates, lows, highs = np.array(intervals).T
    assert estimates.mean() == pytest.approx(truth if mean is None else mean, abs=0.02)
    assert ((lows <= truth) & (truth <= highs)).mean() >= 0.92


def test_l2_is_the_auc_with_each_patient_weighing_the_same():
    scores, patients = slices(np.random.default_rng(0), 1.0)
    scores = scores.round(1)
    auc = roc_auc_score(MEMBER[patients], scores, sample_weight=1 / np.bincount(patients)[patients])
    assert advantage(scores, patients, MEMBER).estimate == pytest.approx(2 * auc - 1)


@pytest.mark.parametrize("shift", [0.0, 1.0])
def test_l2_intervals_cover_the_truth_though_slices_are_alike(shift):
    rng = np.random.default_rng(1)
    intervals = [advantage(*slices(rng, shift), MEMBER) for _ in range(500)]
    assert_calibrated(intervals, 2 * stats.norm.cdf(shift / np.sqrt(2)) - 1)


@pytest.mark.parametrize("shift", [0.0, 2.0])
def test_l3_intervals_cover_the_truth(shift):
    rng, alpha = np.random.default_rng(2), 3 / 31
    intervals = [excess_passed(rng.normal(size=90) + shift * MEMBER, MEMBER) for _ in range(400)]

    def excess(passed):
        return (stats.norm.sf(stats.norm.isf(passed) - shift) - alpha) / (1 - alpha)

    # The share of strangers above the third highest of 30 controls has the law Beta(3, 28).
    assert_calibrated(intervals, excess(alpha), mean=stats.beta(3, 28).expect(excess))


@pytest.mark.parametrize("share", [0.0, 0.3])
def test_l1_intervals_cover_the_copied_share(share):
    rng = np.random.default_rng(3)
    rates = (0.01 / 90 + share / 60 * MEMBER) * 1000
    intervals = [
        copied_share(rng.poisson(rates * rng.gamma(2, 0.5, 90)) / 1000, MEMBER, 1000)
        for _ in range(400)
    ]
    assert_calibrated(intervals, share)


def test_no_interval_collapses_when_nothing_or_everything_is_found():
    assert copied_share(np.zeros(90), MEMBER, 300) == (0, -0.01, 0.01)
    patients = np.arange(90)
    perfect, tied = (advantage(scores, patients, MEMBER) for scores in (MEMBER * 1.0, np.zeros(90)))
    assert 0.5 < perfect.low < perfect.estimate == 1
    assert tied.low < -0.1 < tied.estimate == 0
    assert excess_passed(np.zeros(90), MEMBER).estimate == pytest.approx(0)


def test_the_roc_curve_is_scikit_learns_with_patients_weighed_equally():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(90), rng.integers(1, 9, 90))
    scores = rng.normal(size=len(patients)) + MEMBER[patients]
    weights = 1 / np.bincount(patients)[patients]
    false, true, _ = roc_curve(MEMBER[patients], scores, sample_weight=weights)
    rates, found = zip(*estimators.roc_curve(scores, patients, MEMBER, 100), strict=True)
    assert rates == (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
    assert found == pytest.approx([true[false <= rate].max() for rate in rates])


def test_the_true_positive_rate_counts_members_above_nearly_all_controls():
    scores = np.concatenate([np.full(15, 99.0), np.full(45, 10.5), np.arange(30)])
    assert true_positive_rate(scores, np.arange(90), MEMBER, 0.01) == 0.25


def test_trying_many_statistics_raises_no_more_false_alarms():
    rng = np.random.default_rng(4)
    p_values = np.array([joint_p_value(rng.normal(size=(6, 90)), MEMBER) for _ in range(150)])
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert joint_p_value(rng.normal(size=(6, 90)) + np.eye(6)[:, :1] * MEMBER * 1.5, MEMBER) < 0.01


def leak_of(scores):
    return measure_leak(
        ImageScores(torch.tensor(scores)), torch.arange(90), torch.tensor(MEMBER)
    ).public


def test_a_hole_counts_as_a_leak():
    result = leak_of(np.random.default_rng(5).normal(size=90) - 2 * MEMBER)
    assert result["inverted"]
    assert result["leak"] == -result["estimate"] > 0.5


def test_a_leak_and_a_hole_that_cancel_are_found():
    result = leak_of(np.random.default_rng(6).normal(size=90) + 5 * MEMBER * (-1) ** np.arange(90))
    assert abs(result["estimate"]) < 0.05
    assert result["found"]


@pytest.mark.parametrize("controls", [200, 2000])
def test_excess_passed_has_an_interval_for_a_large_cohort(controls):
    """A third of the members stand out, and the others score as the controls do."""
    usual = np.linspace(0, 1, controls)
    scores = np.concatenate([usual + 2, usual + 1e-6, usual - 1e-6, usual])
    found = excess_passed(scores, np.arange(len(scores)) < 3 * controls)
    assert found.estimate == pytest.approx(1 / 3, abs=0.01)
    assert 0.2 < found.low < 1 / 3 < found.high < 0.45
