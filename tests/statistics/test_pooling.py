"""The planted cases that the pooled estimates, intervals and tests must get right."""

from itertools import product

import numpy as np
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

from harness.statistics import exposed
from harness.statistics.estimators import advantage_estimate, slice_weights
from harness.statistics.jackknife import groups_of, jackknife, variance
from harness.statistics.leak import Scores
from harness.statistics.paired import Replicates, paired_difference
from harness.statistics.permutation import swap_p_value
from harness.statistics.pooling import pooled_interval
from harness.statistics.unseen import against_reference
from studies import as_folds, innocent_scores, less_shadows, pooled, sides, unequal_patients

SUSPECTS = 138


@pytest.mark.thorough
def test_an_innocent_generator_is_covered_and_seldom_accused_in_1000_studies():
    rng, intervals, alarms = np.random.default_rng(0), [], []
    for _ in range(1000):
        patients, members = unequal_patients(rng, SUSPECTS), sides(rng, SUSPECTS)
        scores = less_shadows(innocent_scores(rng, patients))
        folds = as_folds(scores, patients)
        whole = [each.by_patient() for each in folds]
        probes = [Scores("patients", each.values, each.patients, SUSPECTS) for each in whole]
        odds = np.exp(1.5 * rng.normal(size=SUSPECTS))
        shares = rng.poisson(20 * odds / odds.sum(), (4, SUSPECTS)) / 1000
        copies = [Scores("copies", each, np.arange(SUSPECTS), SUSPECTS, 1000) for each in shares]
        intervals.append(
            [
                *(pooled_interval(each, members)[0] for each in (folds, whole, probes, copies)),
                exposed.worst_tenth(folds, members),
                exposed.among(np.arange(SUSPECTS) < 10, folds, members),
            ]
        )
        means = np.stack([each.values - each.values.mean() for each in whole])
        alarms.append(swap_p_value((means[::2] - means[1::2]).reshape(1, -1), members[::2]) <= 0.05)
    estimates, lows, highs = np.transpose(intervals)
    assert (((lows <= 0) & (highs >= 0)).mean(1) >= 0.93).all()
    assert (np.abs(estimates.mean(1)) < 0.015).all()
    assert 0.03 <= np.mean(alarms) <= 0.07


def test_the_pooled_estimate_is_the_mean_of_the_folds_auc():
    rng = np.random.default_rng(1)
    patients, members = unequal_patients(rng, 60), sides(rng, 60)
    scores = innocent_scores(rng, patients) + 2 * members[:, patients]
    weights = slice_weights(patients)
    aucs = [
        roc_auc_score(member[patients], each, sample_weight=weights)
        for each, member in zip(scores, members, strict=True)
    ]
    result = pooled(scores, patients, members)
    assert result["auc"] == pytest.approx(np.mean(aucs))
    assert result["estimate"] == pytest.approx(2 * np.mean(aucs) - 1)
    assert [each["estimate"] for each in result["folds"]] == pytest.approx(2 * np.array(aucs) - 1)
    assert result["found"] and result["low"] > 0


def test_the_interval_covers_a_true_leak():
    rng, patients, covered = np.random.default_rng(2), np.arange(SUSPECTS), []
    truth = 2 * special.ndtr(0.8 / np.sqrt(2 * 1.25)) - 1
    for _ in range(200):
        members = sides(rng, SUSPECTS)
        scores = rng.normal(size=SUSPECTS) + rng.normal(0.8 * members, 0.5)
        _, low, high = pooled_interval(as_folds(scores, patients), members)[0]
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.92


def test_the_jackknife_of_a_mean_gives_its_usual_standard_error():
    values = np.random.default_rng(3).normal(size=20)
    _, left_out = jackknife(lambda kept: values[kept].mean(), np.arange(20))
    assert variance(left_out) == pytest.approx(values.var(ddof=1) / 20)


def test_the_swap_test_agrees_with_listing_every_toss():
    rng = np.random.default_rng(4)
    truth = np.arange(10) < 5
    statistics = rng.normal(size=10) + (2 * truth - 1) * 0.5
    tosses = np.array([each for each in product([0, 1], repeat=10) if 4 <= sum(each) <= 6])
    sums, seen = tosses @ statistics, truth @ statistics
    exact = 2 * min((sums >= seen - 1e-9).mean(), (sums <= seen + 1e-9).mean())
    assert swap_p_value(statistics[None], truth[None]) == pytest.approx(exact, abs=0.02)


def test_a_generator_that_remembers_a_tenth_has_a_small_mean_and_a_large_worst_case():
    rng = np.random.default_rng(5)
    patients, members = unequal_patients(rng, SUSPECTS), sides(rng, SUSPECTS)
    remembered = rng.permutation(SUSPECTS) < 14
    scores = innocent_scores(rng, patients) + 12 * (members & remembered)[:, patients]
    result = pooled(scores, patients, members, canaries=remembered)
    assert result["estimate"] < 0.2
    assert result["worst_tenth"]["estimate"] > 0.9 and result["worst_tenth"]["low"] > 0.5
    assert result["canaries"]["estimate"] > 0.9 and result["canaries"]["low"] > 0.3


def test_one_model_in_both_folds_pools_to_0_and_is_not_sure_of_it():
    rng = np.random.default_rng(6)
    patients, members = np.arange(SUSPECTS), sides(rng, SUSPECTS, 2)
    result = pooled(np.tile(rng.normal(members[0], 1), (2, 1)), patients, members)
    assert result["estimate"] == pytest.approx(0)
    assert result["high"] > 0.1


@pytest.mark.parametrize(("suspects", "stored"), [(39, 0), (40, 8), (64, 12), (138, 20)])
def test_estimates_without_a_group_are_stored_only_for_groups_of_five(suspects, stored):
    rng = np.random.default_rng(7)
    scores = rng.normal(size=(4, suspects))
    result = pooled(scores, np.arange(suspects), sides(rng, suspects))
    assert len(result["left_out"] or []) == stored
    assert not stored or np.bincount(groups_of(suspects)).min() >= 5


@pytest.mark.parametrize(("suspects", "measured"), [(99, False), (100, True)])
def test_a_rate_at_one_false_alarm_in_100_takes_100_controls(suspects, measured):
    rng = np.random.default_rng(8)
    members = sides(rng, suspects)
    result = pooled(rng.normal(20 * members), np.arange(suspects), members)
    assert result["by_patient"]["tpr_at_1_fpr"] == (1 if measured else None)


@pytest.mark.slow
@pytest.mark.parametrize(("suspects", "training_noise"), [(138, 0.15), (1000, 0.05), (1000, 0.3)])
def test_equal_rows_with_noisy_training_differ_in_about_one_test_of_20(suspects, training_noise):
    rng, patients, found = np.random.default_rng(9), np.arange(suspects), []

    def row(usual, exposure, members):
        leak = exposure * rng.normal(0.6, training_noise, (4, 1))
        scores = usual + rng.normal(members * leak, 0.5)
        interval, left_out = pooled_interval(as_folds(scores, patients), members)
        each = [advantage_estimate(s, patients, m) for s, m in zip(scores, members, strict=True)]
        return Replicates(interval.estimate, left_out, np.array(each), 0)

    for _ in range(400):
        study = rng.normal(size=suspects), rng.lognormal(0, 0.3, suspects), sides(rng, suspects)
        found.append(paired_difference(row(*study), row(*study)).p_value <= 0.05)
    assert 0.02 <= np.mean(found) <= 0.075


def test_honest_controls_are_seldom_nearer_than_the_reference_patients():
    rng, p_values = np.random.default_rng(10), []
    for _ in range(100):
        members = sides(rng, 60)
        scores = rng.normal(size=72) + rng.normal(size=(4, 72))
        own = scores[:, :60] + 5 * members  # A leak of the members is no sign of it.
        p_values.append(against_reference(own, ~members, scores[:, 60:])["p_value"])
    assert np.mean(np.array(p_values) <= 0.05) <= 0.07
    assert against_reference(own + 5 * ~members, ~members, scores[:, 60:])["p_value"] < 1e-4


def test_scores_that_are_all_tied_claim_no_exactness():
    result = pooled(np.zeros((4, 60)), np.arange(60), sides(np.random.default_rng(11), 60))
    assert result["detectable"] > 0.1
    assert min(each["high"] for each in (result, result["by_patient"], result["worst_tenth"])) > 0.1


def test_with_few_suspects_no_hole_is_claimed_that_the_exact_test_does_not_find():
    rng = np.random.default_rng(12)
    for _ in range(60):
        members = rng.permuted(np.tile(np.arange(12) < 6, (2, 1)), axis=1)
        members = np.stack([members, ~members], 1).reshape(4, 12)
        result = pooled(rng.normal(size=(4, 12)), np.arange(12), members)
        assert result["found"] or result["low"] <= 0 <= result["high"]
