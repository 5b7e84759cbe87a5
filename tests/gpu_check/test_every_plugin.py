"""Every built-in plugin and every stage, on a pretended card."""

from pathlib import Path

import pytest
import torch
from harness_plugins.gates import _autoencoder
from harness_plugins.generators._federation.perceptual import WEIGHTS
from safetensors.torch import save_file
from torchvision.models import alexnet, resnet18

from harness.contracts import Context
from harness.data.export import export_dataset
from harness.gpu_check import run
from harness.gpu_check.trial import trial
from harness.measures.embedding import embed
from harness.measures.neighbours import shortlisted_lpips
from harness.metrics.perceptual import LPIPS
from harness.suites.declarations import is_built_in
from harness.suites.registry import Registry
from pretended_card import CARD, NAME, ROUNDED, pretended_card
from scans import made
from suites import bench, write_suite

pytestmark = pytest.mark.slow

BUILT_IN = {key: each.cls for key, each in Registry().plugins.items() if is_built_in(each.cls)}
PRETRAINED = [name for (kind, name), cls in BUILT_IN.items() if kind == "space" and cls().weights()]
ROUNDING = dict.fromkeys(ROUNDED, 1e-7)
"""A card adds in another order, so its float32 results differ in their last bit or so."""


@pytest.fixture(autouse=True)
def no_weights(monkeypatch):
    """The trial is then the same on every machine. Pretrained networks have tests of their own."""
    monkeypatch.setattr("harness.cache.pretrained._cached", lambda weights: None)


@pytest.mark.thorough
def test_the_command_runs_every_plugin_and_stage_and_finds_no_fault(command, monkeypatch, tmp_path):
    outcomes, check = [], run.check_card
    monkeypatch.setattr(
        run, "check_card", lambda *given: outcomes.extend(check(*given)) or outcomes
    )
    with pretended_card(ROUNDING) as card:
        status, report, _ = command("gpu", "--pool", 16)
    assert (status, "No fault was found" in report) == (0, True), report
    assert card.calls["conv2d"] > 1000
    assert NAME in report and "/" not in report and tmp_path.name not in report

    checked = {name for each in outcomes for name in each.plugins}
    left_out = {each.stage for each in outcomes if each.verdict == "not checked"}
    # The tests below take these.
    assert left_out == {"LPIPS", "attack gradients", *(f"space {name}" for name in PRETRAINED)}
    plugins = {f"{kind} {name}" for kind, name in BUILT_IN if kind != "dataset"}
    assert checked == plugins - left_out
    stages = {each.stage for each in outcomes if each.verdict in ("agrees", "ran")}
    assert {"fit attacker", "match", "fidelity", "neighbours", "classify", "utility"} <= stages


def test_a_gate_that_leaves_its_state_on_the_cpu_is_found(monkeypatch, tmp_path):
    def score(self, state, images, context):
        return self.judge(state["members"], self._encode(state["encoder"], images, context))

    monkeypatch.setattr(_autoencoder.AutoencoderGate, "score", score)
    tasks = [each for each in trial(16, None, tmp_path).tasks if each.stage == "score"]
    with pretended_card():
        found = {each.plugins: each for each in run.compare(tasks, lambda *_: None)}
    assert found.pop(("gate none",)).verdict == "agrees"
    assert {each.verdict for each in found.values()} == {"failed"}
    assert all("On the GPU" in x.detail and "DevicesMet" in x.detail for x in found.values())


@pytest.fixture
def empty_is_nan():
    """New tensors then hold NaN, and not whatever was in memory, so reading one always shows."""
    torch.use_deterministic_algorithms(True, warn_only=True)
    yield
    torch.use_deterministic_algorithms(False)


def load_random(network, weights):
    """A network that expects its weights from a file may leave some of them unset."""
    generator = torch.Generator().manual_seed(0)
    for each in network.parameters():
        torch.nn.init.normal_(each, std=0.02, generator=generator)


@pytest.mark.parametrize("name", PRETRAINED)
def test_a_pretrained_space_embeds_on_the_card(name, drawn, monkeypatch, empty_is_nan):
    cls, images = BUILT_IN["space", name], drawn(20, 4).images.take(torch.arange(1))
    monkeypatch.setattr(f"{cls.__module__}.load_strictly", load_random)
    with pretended_card() as card:
        vectors = embed(Context(device=CARD), cls(), None, images)
        assert len(vectors) == 1 and vectors.device.type == "cpu"
    assert card.calls["conv2d"]


def test_lpips_on_the_card_equals_that_on_the_cpu(drawn):
    trunk, pixels = alexnet().state_dict(), drawn(20, 4).images.pixels

    def distances(context):
        lpips, shortlists = LPIPS(trunk, context.device), torch.arange(12).view(4, 3)
        return shortlisted_lpips(lpips, pixels[-4:], pixels, shortlists, context)

    with pretended_card() as card:
        found = distances(Context(device=CARD))
    assert card.calls["conv2d"] and torch.allclose(found, distances(Context()))


def test_a_run_on_the_card_takes_other_options_and_resumes_its_trainings(drawn):
    export_dataset(drawn(20, 4), Path("data"))
    wanted = WEIGHTS["resnet18"]
    save_file(resnet18().state_dict(), made(Path("weights", wanted.model, wanted.file)))
    suite = write_suite(
        generators=["copy"],
        selectors=[{"name": "wdpp", "exact": True}],
        defences=[
            {"name": "otcfm", "epochs": [1, 2], "width": 4, "solver": "rk4", "steps": 1},
            {"name": "asyndgan", "steps": [8, 16], "width": 2, "masks": "drawn"},
        ],
        attacks=["gradients"],
    )
    with pretended_card():
        results, _ = bench(suite, data="data", weights="weights", cache="cache")
    assert [row["failures"] for row in results["rows"]] == [[]] * 5
    assert results["provenance"]["device"] == NAME
    assert results["rows"][-1]["attacks"]["gradients"]
