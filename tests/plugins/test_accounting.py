"""The noise of the private generators, against exact, simulated and finer accounts."""

import numpy as np
import pytest
from harness_plugins.generators._accounting import calibrate, calibrate_both
from opacus.accountants import PRVAccountant
from scipy.stats import norm


def exact_delta(epsilon, *multipliers):
    """Of sums in which everyone takes part (Balle and Wang 2018)."""
    shift = sum(each**-2 for each in multipliers) ** 0.5
    above = norm.cdf(shift / 2 - epsilon / shift)
    return above - np.exp(epsilon + norm.logcdf(-shift / 2 - epsilon / shift))


def simulated_deltas(epsilon, history, runs=200_000):
    """For removing a patient, and for adding one."""
    rng = np.random.default_rng(0)
    for present, sign in (1, 1), (0, -1):
        loss = 0
        for multiplier, rate, length in history:
            sums = rng.normal(present * (rng.random((runs, length)) < rate), multiplier)
            loss += np.log1p(rate * np.expm1((sums - 0.5) / multiplier**2)).sum(1)
        yield np.maximum(0, -np.expm1(epsilon - sign * loss)).mean()


@pytest.mark.parametrize("epsilon", [0.5, 8.0])
def test_the_noise_is_enough_and_2_percent_less_is_not(epsilon):
    multiplier, spent = calibrate(epsilon, 1e-5, 1.0, 4)
    first, later, together = calibrate_both(epsilon, 1e-5, 0.3, 1.0, 4)
    for claim, noises in (spent, np.full(4, multiplier)), (together, np.r_[first, [later] * 4]):
        assert claim <= epsilon
        assert exact_delta(claim, *noises) <= 1e-5 < exact_delta(epsilon, *0.98 * noises)


def test_it_holds_both_ways_when_patients_take_part_by_chance():
    first, later, spent = calibrate_both(3.0, 2e-3, 0.3, 0.1, 20)
    removing, adding = simulated_deltas(spent, [(first, 1.0, 1), (later, 0.1, 20)])
    assert adding < removing
    assert 1e-3 < removing <= 2e-3


@pytest.mark.parametrize(("epsilon", "delta"), [(200.0, 1e-5), (8.0, 1e-18)])
def test_it_holds_where_the_tight_accountant_is_of_no_use(epsilon, delta):
    multiplier, spent = calibrate(epsilon, delta, 1.0, 1)
    assert spent <= epsilon
    assert exact_delta(spent, multiplier) <= delta


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("epsilon", [1.0, 8.0])
def test_a_finer_grid_agrees_that_both_uses_together_keep_to_epsilon(epsilon):
    noise, another = calibrate_both(epsilon, 1e-5, 0.3, 0.1, 50), PRVAccountant()
    another.history = [(noise.of_statistics, 1.0, 1), (noise.of_steps, 0.1, 50)]
    assert 0.8 * epsilon < another.get_epsilon(1e-5, eps_error=0.003) <= noise.epsilon <= epsilon
