"""The diffusion model that corrects a Gaussian, and its public and private forms."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from harness_plugins.generators._folding import CHANNELS, PIXELS, Folding
from harness_plugins.generators._gaussian import Frequencies, gaussian_of
from harness_plugins.generators._private import Participation, noisy_gradient
from harness_plugins.generators._private_gaussian import BUDGET, NoisySums, private_gaussian
from harness_plugins.generators._wiener import WienerDenoiser
from harness_plugins.generators.dpwiener import patient_loss
from scipy.fft import dctn
from torch.nn import functional

from harness.contracts import Context, ImageSet, Request, Training, to_pixels
from harness.data.phantoms import phantoms
from harness.errors import InputError
from harness.toolkit import blur
from suites import bench, shared_text, write_plugins, write_suite

SHAPE = 1, 8, 8
TINY = {"source": "noise", "pretraining": 2, "width": 4, "steps": 2}


def normal(seed, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def two_classes(count, seed=0, side=8):
    """Smooth images, of which every other is brighter, and their classes as rows."""
    classes = functional.one_hot(torch.arange(count) % 2).float()
    images = 0.5 * blur(normal(seed, count, 1, side, side), 0.7)
    return images + 0.3 * classes[:, 1, None, None, None], classes


def training(count=40, seed=0):
    images, classes = two_classes(count + 6, seed, 16)
    patients = torch.arange(len(images)) // 2
    everyone = ImageSet(to_pixels(images), patients, 0 * patients, classes=classes.argmax(1))
    members, dev = (everyone.take(each) for each in torch.arange(len(images)).split(count))
    return Training(members, dev, class_names=("a", "b"))


@pytest.fixture
def public():
    np.save("public.npy", to_pixels(two_classes(70, seed=9, side=32)[0])[:, 0].numpy())
    return Path("public.npy")


def fit(generator, train, context=None):
    base = generator.builds_on().fit(train, Context()).state
    return generator.fit(train, replace(context or Context(), base=base))


def test_the_frequencies_are_the_cosine_transform_from_low_to_high():
    images, frequencies = normal(0, 2, 3, 8, 8), Frequencies((3, 8, 8))
    rows, expected = frequencies.of(images), dctn(images.numpy(), axes=(2, 3), norm="ortho")
    assert rows[:, :3].numpy() == pytest.approx(expected[:, :, 0, 0], abs=1e-5)
    assert rows[:, -3:].numpy() == pytest.approx(expected[:, :, 7, 7], abs=1e-5)
    assert torch.allclose(frequencies.images(rows), images, atol=1e-5)


def test_without_a_correction_it_samples_and_denoises_as_its_gaussian(plugin):
    images, classes = two_classes(4000)
    network = WienerDenoiser(SHAPE, 4, 2).requires_grad_(False)
    network.start_from(gaussian_of(images, classes))
    for each in network.unet.passthrough.parameters():
        each.zero_()
    loss = network.loss(images, classes, torch.Generator().manual_seed(2))
    assert float(loss) == pytest.approx(1, abs=0.03)
    generator = plugin("generator", "wiener", width=4, steps=30)
    made = generator.solve(network, normal(1, 600, 30, 64), classes[:600])
    assert float(made[1::2].mean() - made[::2].mean()) == pytest.approx(0.3, abs=0.02)
    assert float(made[::2].std()) == pytest.approx(float(images[::2].std()), rel=0.12)


def test_one_patient_moves_a_sum_by_at_most_its_reach():
    patients, values = torch.tensor([0, 1, 2, 2, 2]), normal(0, 5, 4)
    values[2:] = 1000.0

    def total(count):
        sums = NoisySums(patients[:count], 2.0, np.random.default_rng(0))
        return sums.outer("correlations", values[:count], values[:count], 3.0)[0]

    assert float((total(5) - total(2)).norm()) == pytest.approx(3, rel=1e-4)


def test_the_sums_together_have_the_noise_of_one():
    sums, zeros = NoisySums(torch.arange(2), 2.0, np.random.default_rng(0)), torch.zeros(2, 100)
    deviations = [float(sums.outer(name, zeros, zeros, 3.0)[0].std()) for name in BUDGET]
    assert sum((3 / each) ** 2 for each in deviations) == pytest.approx(1 / 2**2, rel=0.03)
    with pytest.raises(KeyError):
        sums.outer("mean", zeros, zeros, 3.0)


def estimate(images, classes, sums):
    public = gaussian_of(0.2 * normal(5, 500, *SHAPE), torch.ones(500, 1))
    return private_gaussian(Frequencies(SHAPE).of(images), classes, public, sums), public


def test_the_gaussian_owes_all_that_it_knows_of_the_members_to_the_noisy_sums():
    answers = {}

    class Replaying(NoisySums):
        def outer(self, name, *given):
            return answers.setdefault(name, super().outer(name, *given))

    first, other = (
        estimate(*two_classes(n, n), Replaying(torch.arange(n), 1.0, np.random.default_rng(0)))[0]
        for n in (300, 20)
    )
    assert answers.keys() == BUDGET.keys() and all(map(torch.equal, first, other))


def test_the_private_gaussian_is_near_the_true_one_or_else_stays_near_the_public_one():
    images, classes = two_classes(3000)
    true = gaussian_of(images, classes)

    def with_noise(multiplier):
        sums = NoisySums(torch.arange(3000), multiplier, np.random.default_rng(0))
        return estimate(images, classes, sums)

    near, public = with_noise(0.5)
    assert torch.allclose(near.shares, true.shares, atol=0.01)
    assert (near.means - true.means).norm() < 0.1 * (public.means - true.means).norm()
    variances = near.variances * near.correlations.diagonal()
    assert float((variances / true.variances).log().abs().median()) < 0.15
    drowned = with_noise(30)[0]
    assert all(each.isfinite().all() for each in drowned)
    assert torch.linalg.eigvalsh(drowned.correlations).min() > 0
    assert (drowned.means - true.means).norm() < 1.5 * (public.means - true.means).norm()


def test_patients_take_part_by_their_own_coins_with_their_own_images():
    patients, rng = torch.tensor([7, 3, 7, 9, 7, 3]), np.random.default_rng(0)
    steps = [patients[Participation(patients).draw(0.3, 4, rng)] for _ in range(1000)]
    assert {len(each) for each in steps} == {0, 1, 2, 3}
    rows = torch.cat(steps)
    assert (rows == rows[:, :1]).all()
    assert rows[:, 0].unique(return_counts=True)[1].tolist() == pytest.approx([300] * 3, abs=45)


@pytest.mark.parametrize(("shape", "width", "draws"), [(SHAPE, 24, 16), ((1, 128, 128), 4, 2)])
def test_patients_gradients_stay_apart_in_the_unet_however_many_are_held(shape, width, draws):
    network, loss = WienerDenoiser(shape, width, 1), partial(patient_loss, shape=shape)
    patients = normal(0, 5, draws, 2 * shape[-1] ** 2 + 2)

    def gradient(count, at_once):
        rng = np.random.default_rng(0)
        return noisy_gradient(network, loss, patients[:count], 0.01, 0.0, rng, at_once)

    assert float((gradient(5, 2) - gradient(4, None)).norm()) == pytest.approx(0.01, rel=1e-3)
    assert torch.allclose(gradient(5, 1), gradient(5, None), atol=1e-5)


def test_its_noise_is_secret_and_its_facts_owe_nothing_to_the_members(plugin, public):
    generator = plugin("generator", "dpwiener", public=public, updates=2, draws=1, **TINY)
    first, again, other = (fit(generator, training(*each)) for each in [(), (), (12, 1)])
    assert "void" not in first.facts and first.facts == other.facts
    for name in ("means", "shares", "unet.position"):
        assert not first.state["weights"][name].equal(again.state["weights"][name])
    assert "seed" in fit(replace(generator, secret=False), training()).facts["void"]
    assert generator.sample(first.state, Request(20, (1, 16, 16)), Context()).classes.max() <= 1


def test_a_resumed_training_keeps_its_first_estimate_of_the_gaussian(plugin, public, monkeypatch):
    """The weights so far depend on the first, so a second would be paid for as well."""

    class AfterOneStep:
        saved = None

        def latest(self, at_most):
            return self.saved

        def save(self, step, state):
            if not self.saved:
                self.saved = step, state
                raise KeyboardInterrupt

    monkeypatch.setattr("harness.toolkit.training.CHECKPOINT_SECONDS", 0)
    generator = plugin("generator", "dpwiener", public=public, updates=2, draws=1, **TINY)
    kept = AfterOneStep()
    with pytest.raises(KeyboardInterrupt):
        fit(generator, training(), Context(checkpoints=kept))
    weights = fit(generator, training(), Context(checkpoints=kept)).state["weights"]
    for name in ("shares", "means", "variances", "rotation"):
        assert weights[name].equal(kept.saved[1]["network"][name])


@pytest.mark.parametrize("role", ["members", "dev"])
@pytest.mark.parametrize("change", [lambda x: x, lambda x: x.flip(3), lambda x: x // 2 + 40])
def test_public_images_that_hold_a_patients_image_are_refused(plugin, public, role, change):
    train, generator = training(), plugin("generator", "pretrained", public=public, **TINY)
    generator.vet(train, Context())
    enlarged = change(getattr(train, role).pixels[:1]).repeat_interleave(2, 2)
    np.save(public, np.concatenate([np.load(public), enlarged.repeat_interleave(2, 3)[:, 0]]))
    with pytest.raises(InputError, match=f"1 of the {role}"):
        generator.vet(train, Context())


@pytest.mark.parametrize(
    ("parameters", "said"),
    [({"source": " "}, "source must name"), ({"statistics": 1.0}, "statistics must be under 1")],
)
def test_bad_parameters_are_refused(plugin, public, parameters, said):
    with pytest.raises(ValueError, match=said):
        plugin("generator", "dpwiener", public=public, **TINY | parameters)


def test_an_epsilon_out_of_reach_is_refused_before_training(plugin, public):
    generator = plugin("generator", "dpwiener", public=public, epsilon=1e-4, **TINY)
    with pytest.raises(InputError, match="Raise epsilon"):
        generator.vet(training(), Context())


BLIND = """
@dataclass(frozen=True)
class Blind(Generator):
    reads_members = False
    def fit(self, train, context):
        with (Path(__file__).parent / "fits").open("a") as fits:
            print(len(train.members), len(train.dev), *train.members.shape, file=fits)
    def sample(self, state, request, context):
        return request.noise(range(request.count)).tanh()
"""


@pytest.mark.slow
def test_a_generator_that_reads_no_member_is_shown_nobody_and_trained_once(few_patients):
    suite = write_suite(settings={"folds": 2, "seeds": [0, 1]}, defences=["blind"], attacks=["mia"])
    bench(suite, data=few_patients, plugins=[write_plugins(BLIND, "Blind")], isolation=False)
    assert Path("fits").read_text() == "0 0 1 32 32\n"


@pytest.mark.slow
def test_the_private_row_and_its_start_name_their_public_images_and_not_the_path(
    few_patients, public
):
    start = {"name": "pretrained", "public": public, **TINY}
    private = start | {"name": "dpwiener", "updates": 2, "draws": 1}
    suite = write_suite(settings={"folds": 4}, defences=[start, private], attacks=["mia", "lira"])
    results = bench(suite, data=few_patients, out="out")[0]
    assert results["stages"]["fit generator"]["tasks"] == 1 + 4
    before, after = results["rows"]
    assert before["guarantee"] == {"epsilon": 0, "delta": 0, "void": None, "given_roles": False}
    assert after["guarantee"]["epsilon"] == pytest.approx(8, abs=0.05)
    assert before["attacks"]["lira"]["estimate"] == pytest.approx(0, abs=1e-9)
    assert after["parameters"]["generator"]["source"] == "noise"
    assert "public.npy" not in shared_text("out")


def test_a_gain_of_minus_one_takes_the_grain_out_of_its_own_colour_alone():
    grain = normal(0, 1, 3, 128, 128)
    answer = torch.zeros(1, 3 * CHANNELS, 64, 64)
    answer[:, 3 * PIXELS + 1 :: 3] = -1
    left = (grain + Folding(128).unfolded(answer, grain)).std((0, 2, 3))
    assert left[1] < 0.12 and left[[0, 2]].tolist() == pytest.approx([1, 1], abs=0.02)


@pytest.mark.slow
def test_large_images_are_learnt_and_sampled(plugin):
    members = phantoms(128, 4, 2).images
    generator = plugin("generator", "wiener", width=4, updates=3, steps=3, muon=True)
    state = generator.fit(Training(members, members), Context()).state
    made = generator.sample(state, Request(2, members.shape), Context())
    assert made.shape == (2, 1, 128, 128)
    assert (made.mean(0) - members.images.mean(0)).std() < members.images.std()
