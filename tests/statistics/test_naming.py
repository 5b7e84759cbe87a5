import numpy as np
import pytest

from harness.statistics.naming import named


def test_the_bar_is_the_highest_control_patient_and_a_tie_names_nobody():
    member = np.array([True, True, True, False, False, True])
    who, figures = named(np.array([2.0, 9, 5, 5, 1, 7]), np.arange(6), member)
    assert np.flatnonzero(who).tolist() == [1, 5]
    assert figures == {"patients": 2, "false_rate": 1 / 3, "by_chance": 4 / 3}


@pytest.mark.parametrize(("controls", "rate"), [(49, 0.02), (2999, 0.001)])
def test_as_many_are_named_by_chance_as_it_says(controls, rate):
    rng, patients = np.random.default_rng(0), np.arange(controls + 1000)
    found = [named(rng.random(len(patients)), patients, patients < 1000)[1] for _ in range(300)]
    assert found[0]["false_rate"] == pytest.approx(rate)
    assert np.mean([x["patients"] for x in found]) == pytest.approx(1000 * rate, rel=0.2)
