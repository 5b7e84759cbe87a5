"""The time of a training that was not done in one go."""

import pytest

from suites import bench, write_plugins, write_suite

pytestmark = pytest.mark.slow

STOPPED_TWICE = """
import time

@dataclass(frozen=True)
class Stopped(Generator):
    def fit(self, train, context):
        step = (context.checkpoints.latest(2) or (0, None))[0]
        if step < 2:
            time.sleep(0.2)
            context.checkpoints.save(step + 1, {})
            raise KeyboardInterrupt
    def sample(self, state, request, context):
        return request.noise(range(request.count)).tanh()
"""


def test_a_training_that_was_stopped_counts_all_its_parts(few_patients):
    suite = write_suite(defences=["stopped"], attacks=["mia"])
    plugins = [write_plugins(STOPPED_TWICE, "Stopped")]
    options = {"data": few_patients, "plugins": plugins, "isolation": False}
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            bench(suite, **options)
    results = bench(suite, **options)[0]
    last_part = results["stages"]["fit generator"]["seconds"]
    assert results["training_seconds"]["stopped"] > last_part + 0.39
