from dataclasses import replace

import numpy as np
import pytest
import torch
from harness_plugins.generators._private import noisy_gradient
from harness_plugins.generators.dpflow import LatentField, patient_loss
from harness_plugins.generators.guided import langevin
from opacus.accountants import PRVAccountant

from harness.contracts import Context, ImageSet, Request, Training


def normal(seed, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def image_set(pixels, slices=1):
    patients = torch.arange(len(pixels)) // slices
    return ImageSet(pixels, patients, 0 * patients)


def test_langevin_draws_from_the_tilted_normal():
    """N(0, 1) exp(-(x - 2)² / 2) is N(1, 1 / 2)."""
    x = langevin(lambda x: (x - 2).square() / 2, normal(0, 200, 4000), stride=0.02)
    assert (float(x.mean()), float(x.var())) == pytest.approx((1, 0.5), abs=0.05)
    assert langevin(lambda x: 0 * x, normal(0, 5, 4000), 0.5).var() == pytest.approx(1, abs=0.08)


@pytest.mark.slow
def test_guidance_keeps_a_memorising_flow_further_from_the_members(plugin, drawn):
    members = drawn(20, 4).images.take(torch.arange(0, 32, 2))
    members = replace(members, pixels=members.pixels[..., ::2, ::2])
    guided = plugin("generator", "guided", epochs=300, width=16, learning_rate=5e-3)
    flow, train = guided.builds_on(), Training(members, members)
    base, request = flow.fit(train, Context()).state, Request(48, members.shape)
    state = guided.fit(train, Context(base=base)).state
    plain, steered = (
        torch.cdist(each.flatten(1), members.images.flatten(1)).amin(1)
        for each in (
            flow.sample(base, request, Context()),
            guided.sample(state, request, Context()),
        )
    )
    assert steered.mean() > plain.mean() + 2 * plain.std() / 48**0.5


def test_one_patient_moves_the_gradient_by_at_most_the_clip():
    network, patients = LatentField(3, 4), normal(0, 6, 10, 7).sigmoid()
    patients[5, :, 3:6] *= 1000

    def gradient(patients):
        return noisy_gradient(network, patient_loss, patients, 0.1, 2.0, np.random.default_rng(0))

    assert float((gradient(patients) - gradient(patients[:5])).norm()) == pytest.approx(0.1, 1e-3)
    patient_loss(network, patients[0]).backward()
    own = torch.cat([each.grad.flatten() for each in network.parameters()])
    expected = own * min(1, 0.1 / own.norm())
    assert torch.allclose(gradient(patients[:1]) - gradient(patients[:0]), expected, atol=1e-6)


def test_the_noise_is_the_multiplier_times_the_clip():
    nobody, rng = torch.zeros(0, 1, 129), np.random.default_rng(0)
    noise = noisy_gradient(LatentField(64, 64), patient_loss, nobody, 0.1, 3.0, rng)
    assert float(noise.std()) == pytest.approx(0.3, rel=0.05)


@pytest.fixture(scope="module")
def bright_members():
    """300 members who are all bright, and dev patients of every shade."""
    shades = [190 + 10 * normal(0, 600), 128 + 40 * normal(1, 50)]
    members, dev = (
        each.clamp(0, 255).byte().view(-1, 1, 1, 1).repeat(1, 1, 16, 16) for each in shades
    )
    return Training(image_set(members, 2), image_set(dev))


def test_the_private_flow_learns_the_members_within_its_budget(plugin, bright_members):
    flow = plugin("generator", "dpflow", epsilon=4, rate=1.0, draws=4, width=4, secret=False)
    flow = replace(flow, learning_rate=0.05)
    fitted = flow.fit(bright_members, Context())
    samples = flow.sample(fitted.state, Request(200, (1, 16, 16)), Context())
    assert float(samples.mean()) == pytest.approx(190 / 127.5 - 1, abs=0.1)
    another = PRVAccountant()
    another.history = [(fitted.facts["noise_multiplier"], 1.0, flow.updates)]
    assert 3 < another.get_epsilon(1e-5, eps_error=0.01) <= fitted.facts["epsilon"] <= 4
    assert "seed" in fitted.facts["void"]


def test_its_noise_is_secret_and_its_encoder_owes_nothing_to_the_members(plugin, bright_members):
    flow = plugin("generator", "dpflow", updates=2, rate=1.0)
    others = replace(bright_members, members=image_set(255 - bright_members.members.pixels[:9]))
    first, again, other = (flow.fit(each, Context()) for each in (*[bright_members] * 2, others))
    assert "void" not in first.facts
    assert not first.state["weights"]["out.weight"].equal(again.state["weights"]["out.weight"])
    assert all(first.state[name].equal(other.state[name]) for name in ("mean", "basis"))
    assert first.facts == other.facts


def test_an_image_is_changed_as_its_labels_say(plugin):
    flow, images = plugin("generator", "augmented"), normal(0, 400, 1, 16, 16).tanh()
    changed, labels = flow.changed(images, torch.Generator().manual_seed(0))
    mirrored, moved = labels[:, :2].bool().T
    unmirrored = torch.where(mirrored.view(-1, 1, 1, 1), changed.flip(3), changed)
    assert ((unmirrored - images).abs().amax((1, 2, 3)) > 1e-4).equal(moved)
    assert not labels[~moved, 2:].any()
    assert float(moved.float().mean()) == pytest.approx(1 - flow.plain, abs=0.07)


@pytest.mark.slow
def test_augmented_samples_are_not_mirrored_and_weigh_patients_alike(plugin):
    """One patient has 15 images that are bright on the left. The other has one, and it is dim."""
    pixels = torch.full((16, 1, 16, 16), 20, dtype=torch.uint8)
    pixels[:15, ..., :8], pixels[15, ..., :8] = 240, 130
    members = image_set(pixels, 15)
    flow = plugin("generator", "augmented", updates=500, width=16, batch_size=16, plain=0.5)
    state = flow.fit(Training(members, members), Context()).state
    samples = flow.sample(state, Request(60, members.shape), Context())
    left, right = (half.mean((1, 2, 3)) for half in samples.chunk(2, 3))
    assert (left > right).float().mean() > 0.9
    assert 0.25 < (left < 0.45).float().mean() < 0.75
