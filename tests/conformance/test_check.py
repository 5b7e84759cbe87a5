from dataclasses import dataclass

import numpy as np
import pytest
import torch

import harness
from harness.contracts import Attack, Candidates, Gate, Generator, ImageScores, Selector
from harness.suites.registry import Registry
from suites import write_plugins

BUILT_IN = [each.cls for each in Registry().plugins.values() if each.cls.kind != "space"]
BUILT_IN.append(Registry().find("space", "pixels"))
KEPT = {}


@dataclass(frozen=True)
class Painter(Generator):
    fault: str

    def fit(self, train, context):
        images = train.members.images
        if self.fault == "inputs left unchanged":
            train.members.pixels.zero_()
        KEPT["mean"] = images.mean(0)
        return images.mean(0)

    def sample(self, state, request, context):
        noise = request.noise(range(request.count))
        if self.fault == "seeding":
            noise += torch.tensor(np.random.default_rng().normal())
        if self.fault == "batch invariance":
            noise -= noise.mean(0)
        if self.fault == "shapes and finite values":
            noise[0] = torch.nan
        return (noise + (KEPT["mean"] if self.fault == "state round trip" else state)).tanh()


@dataclass(frozen=True)
class Backwards(Gate):
    def fit(self, train, context):
        return train.members.images.flatten(1)

    def score(self, state, images, context):
        return Candidates(-torch.cdist(images.flatten(1), state).amin(1), images.flatten(1))


@dataclass(frozen=True)
class Repeating(Selector):
    def select(self, candidates, size, context):
        return [0] * size


@dataclass(frozen=True)
class Unbounded(Attack):
    def score(self, target, context):
        return ImageScores(torch.zeros(len(target.suspects.targets)).log())


@pytest.mark.slow
@pytest.mark.parametrize("cls", BUILT_IN, ids=lambda cls: cls.name)
def test_a_built_in_keeps_its_contract(cls):
    assert [each.outcome for each in harness.check(cls)].count("passed") >= 4


@pytest.mark.parametrize(
    ("plugin", "check", "advice"),
    [
        (Painter("seeding"), "seeding", "Draw from context.generator()"),
        (Painter("shapes and finite values"), "shapes and finite values", "in [-1, 1]"),
        (Painter("inputs left unchanged"), "inputs left unchanged", "Clone a tensor"),
        (Painter("state round trip"), "state round trip", "Keep nothing on the plugin"),
        (Painter("batch invariance"), "batch invariance", "request.noise(indices)"),
        (Backwards, "higher is safer", "Negate the scores"),
        (Repeating, "distinct indices", "none repeated"),
        (Unbounded, "shapes and finite values", "put a floor"),
    ],
)
def test_a_fault_is_named_with_what_to_change(plugin, check, advice):
    with pytest.raises(harness.CheckFailed) as failure:
        harness.check(plugin)
    first = next(each for each in failure.value.findings if each.outcome == "failed")
    assert first.check == check
    assert advice in first.detail


def test_the_command_checks_a_file_and_points_at_the_line(command):
    source = """
    @dataclass(frozen=True)
    class Raising(Selector):
        def select(self, candidates, size, context):
            return 1 / 0
    """
    status, output, _ = command("check", write_plugins(source, "Raising"))
    assert status == 1
    assert "division by zero at mine.py:10" in " ".join(output.split())
