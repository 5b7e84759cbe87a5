"""The checks of a plugin are at 32 px, and networks take other paths from 128 px up."""

import pytest

from harness.conformance.checklist import at_hand
from harness.conformance.run import parameters_for_checks
from harness.contracts import Context, Request, Training
from harness.data.phantoms import phantoms
from harness.release.generate import fit_generator
from harness.suites.registry import Registry

pytestmark = pytest.mark.slow

TRAINED_HERE = {
    name: each.cls
    for (kind, name), each in Registry(packages=False).plugins.items()
    if kind == "generator" and not (each.cls.control or each.cls.trained_elsewhere)
}


@pytest.fixture(scope="module")
def training():
    return Training(*(phantoms(128, patients, 2).images for patients in (6, 12)))


def fit(generator, training):
    base = generator.builds_on()
    weights = at_hand(generator.needed_weights())
    return fit_generator(Context(), generator, training, weights, base and fit(base, training))


@pytest.mark.parametrize("name", TRAINED_HERE)
def test_each_built_in_generator_learns_and_samples(name, training, tmp_path):
    cls = TRAINED_HERE[name]
    generator = cls(**parameters_for_checks(cls, cls.for_checks, tmp_path))
    made = generator.sample(fit(generator, training).state, Request(2, (1, 128, 128)), Context())
    images = getattr(made, "images", made)
    assert images.shape == (2, 1, 128, 128) and images.isfinite().all()
    assert not images[0].equal(images[1])
