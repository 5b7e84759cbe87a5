"""How long a whole run will take."""

import re

import pytest

from harness.engine.forecast import Forecast
from harness.engine.task import stage
from suites import bench, write_plugins, write_suite

OWN = """
@dataclass(frozen=True)
class Own(Generator):
    def fit(self, train, context): ...
    def sample(self, state, request, context): ...
"""


@stage("work")
def work(context, number):
    return number


def test_tasks_that_took_longer_than_their_guess_lengthen_the_rest():
    first, *rest = (work.task("work")(number) for number in range(4))
    forecast = Forecast([first, *rest], lambda task: 1000)
    assert forecast.seconds_left({}) == 4000
    assert forecast.seconds_left({first: (1000, 2000)}) == pytest.approx(11000, rel=0.001)
    assert forecast.seconds_left({first: (1, 9)}) == 3009
    forecast.ended(first, 3000)
    assert forecast.seconds_left({}) == pytest.approx(9000, rel=0.001)
    both = dict.fromkeys(rest[:2], (0, 3000))
    assert forecast.seconds_left(both) == pytest.approx(4500, rel=0.001)


def test_a_slow_check_of_the_input_does_not_lengthen_the_training():
    check, training = stage("vet")(lambda context: None).task("vet")(), work.task("work")(0)
    forecast = Forecast([check, training], {check: 0, training: 1000}.get)
    forecast.ended(check, 40)
    assert forecast.seconds_left({}) == 1000


def hours(data, **flow):
    suite = write_suite(generators=[{"name": "otcfm", **flow}])
    printed = bench(suite, data=data, dry_run=True)[1]
    return float(re.search(r"roughly ([\d,.]+) h", printed)[1].replace(",", ""))


def test_a_dry_run_counts_the_passes_of_a_flows_solver(few_patients):
    euler, rk4 = (hours(few_patients, solver=each, steps=10**8) for each in ("euler", "rk4"))
    assert rk4 == pytest.approx(4 * euler, rel=0.02)


def test_a_dry_run_counts_a_sweep_over_epochs_as_its_longest_training(few_patients):
    sweep, one = (hours(few_patients, epochs=each) for each in ([10**7, 2 * 10**7], 10**7))
    assert sweep == pytest.approx(2 * one, rel=0.02)


def test_a_dry_run_says_what_it_cannot_estimate(few_patients):
    suite, plugins = write_suite(generators=["own"]), [write_plugins(OWN, "Own")]
    printed = bench(suite, data=few_patients, plugins=plugins, dry_run=True)[1]
    assert "plugins whose speed is not known" in printed
