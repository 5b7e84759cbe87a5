from dataclasses import replace
from itertools import permutations

import pytest
import torch
from harness_plugins.generators._coupling import couple

from harness.cache.state import digest
from harness.cache.store import Store
from harness.contracts import Context, ImageSet, Request, Training, to_images
from harness.suites.registry import Registry
from harness.suites.suite import load_suite


def training(pixels):
    images = ImageSet(pixels, torch.arange(len(pixels)), torch.zeros(len(pixels), dtype=torch.long))
    return Training(images, images)


@pytest.fixture(scope="module")
def two_patterns():
    """Colour images that are bright on the left, or bright on the right."""
    left = torch.full((3, 16, 16), 40, dtype=torch.uint8)
    left[..., :8] = 215
    return torch.stack([left, left.flip(-1)])


@pytest.fixture(scope="module")
def trained(plugin, two_patterns):
    flow = plugin("generator", "otcfm", epochs=300, width=16, learning_rate=5e-3)
    return flow, flow.fit(training(two_patterns.repeat(16, 1, 1, 1)), Context()).state


@pytest.mark.slow
def test_the_flow_learns_both_modes(trained, two_patterns):
    flow, state = trained
    samples = flow.sample(state, Request(40, (3, 16, 16)), Context())
    errors, modes = (samples[:, None] - to_images(two_patterns)).abs().mean((2, 3, 4)).min(1)
    assert errors.median() < 0.25
    assert 0.2 < modes.float().mean() < 0.8


def test_a_fine_flow_learns_a_pattern_of_single_pixels(plugin):
    """At a side that halves only once, and a width whose half is no multiple of the groups."""
    board = (
        ((torch.arange(18)[:, None] + torch.arange(18)) % 2 * 175 + 40).byte().expand(8, 1, -1, -1)
    )
    flow = plugin("generator", "otcfm", epochs=200, width=12, learning_rate=1e-2, fine=True)
    state = flow.fit(training(board), Context()).state
    samples = flow.sample(state, Request(8, (1, 18, 18)), Context())
    assert (samples - to_images(board)).abs().mean() < 0.25


def test_dormand_prince_agrees_with_many_fixed_steps_however_images_are_batched(trained):
    flow, state = trained
    adaptive = flow.sample(state, Request(6, (3, 16, 16)), Context())
    fixed = replace(flow, solver="rk4", steps=40).sample(state, Request(3, (3, 16, 16)), Context())
    assert (adaptive[:3] - fixed).abs().mean() < 5e-3


def test_the_coupling_is_the_cheapest_of_all_assignments():
    noise, images = torch.randn(2, 6, 1, 2, 2, generator=torch.Generator().manual_seed(0))
    least = min((noise[list(order)] - images).square().sum() for order in permutations(range(6)))
    assert (couple(noise, images) - images).square().sum() == pytest.approx(least)


def test_a_long_training_resumes_from_a_short_one_to_the_same_weights(plugin, two_patterns):
    train, store, steps = training(two_patterns.repeat(4, 1, 1, 1)), Store("cache"), []
    short, long = (plugin("generator", "otcfm", epochs=epochs, width=4) for epochs in (2, 5))
    short.fit(train, Context(checkpoints=store.checkpoints("run")))
    context = Context(
        progress=lambda _, total: steps.append(total), checkpoints=store.checkpoints("run")
    )
    assert digest(long.fit(train, context)) == digest(long.fit(train, Context()))
    assert set(steps) == {3}


@pytest.mark.slow
def test_the_paper_suite_has_the_papers_grid_and_its_networks_take_a_step_at_256_px():
    suite = load_suite("paper", Registry())
    ranked = [cell for cell in suite.cells if not cell.generator.plugin.control]
    assert (suite.size, suite.pool, suite.release, len(ranked)) == (256, 20_000, 5_000, 2 * 16)
    pixels = torch.randint(
        256, (20, 1, 256, 256), generator=torch.Generator().manual_seed(0)
    ).byte()

    flow, request = (
        replace(ranked[0].generator.plugin, epochs=1, solver="euler", steps=1, compile=False),
        Request(1, (1, 256, 256)),
    )
    fitted = flow.fit(training(pixels[:2]), Context())
    assert fitted.facts["weights"] == pytest.approx(34.5e6, rel=0.03)
    assert fitted.state["weights"]["head.2.weight"].any(), "the last layer starts at 0"
    assert flow.sample(fitted.state, request, Context()).isfinite().all()

    for gate in {cell.gate.plugin for cell in ranked if cell.gate.name != "none"}:
        state = replace(gate, steps=1).fit(training(pixels[:6]), Context())
        scores = gate.score(state, to_images(pixels[5:7]), Context()).scores
        assert scores[0] < scores[1] < torch.inf
