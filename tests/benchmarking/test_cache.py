import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from harness.cache import state
from harness.cache.store import Store
from harness.contracts import Fitted
from harness.errors import ContractError
from suites import bench, write_plugins, write_suite

FIRST = """
from chosen import START
@dataclass(frozen=True)
class First(Selector):
    step: int = 1
    def select(self, candidates, size, context):
        return START + self.step * torch.arange(size)
"""
AFTER_SELECTING = {"select", "preview", "usable", "alarm", "attack", "fidelity", "neighbours"}


@pytest.fixture
def pending(few_patients):
    """Finish a run. Then the fixture gives the stages that a dry run says would run."""
    Path("chosen.py").write_text("START = 0\n")
    write_plugins(FIRST, "First")
    write_suite(generators=["noise"], selectors=["first"])
    options = {"data": few_patients, "plugins": ["mine.py"]}
    bench("suite.toml", **options)

    def stages(**changes):
        _, printed = bench("suite.toml", dry_run=True, **(options | changes))
        return {
            stage
            for stage, count in re.findall(r"(?m)^([a-z ]+?) +(\d+) +\d+", printed)
            if int(count)
        }

    return stages


@pytest.mark.slow
def test_comments_and_places_change_nothing(pending, few_patients):
    write_plugins(FIRST.replace("    step:", '    """Help."""  # A comment.\n    step:'), "First")
    write_suite(generators=["noise"], selectors=[{"name": "first", "step": 1}])
    assert pending(data=shutil.copy(few_patients, "moved.npz")) == set()


@pytest.mark.parametrize(
    "change",
    [
        lambda: write_suite(generators=["noise"], selectors=[{"name": "first", "step": 2}]),
        lambda: write_suite(generators=["noise"], selectors=["first", "kt"]),
        lambda: write_plugins(FIRST.replace("START +", "1 + START +"), "First"),
        lambda: Path("chosen.py").write_text("START = 1\n"),
    ],
)
def test_a_selectors_parameter_code_or_helper_reruns_only_what_follows_it(pending, change):
    change()
    assert pending() == AFTER_SELECTING


def test_one_pixel_or_the_seed_reruns_the_training(pending, few_patients):
    arrays = dict(np.load(few_patients))
    arrays["images"][::4, 0, 16, 16] ^= 1
    np.savez(few_patients.name, **arrays)
    assert "fit generator" in pending(data=few_patients.name)
    assert "fit generator" in pending(seed=1)


def test_a_dry_run_writes_nothing(few_patients):
    _, printed = bench(
        write_suite(generators=["otcfm"]), data=few_patients, cache="cache", dry_run=True
    )
    assert "fit otcfm" in printed
    assert [path.name for path in Path().iterdir()] == ["suite.toml"]


def test_state_comes_back_as_it_went_in_from_a_private_folder():
    store = Store("cache")
    store.save("key", Fitted({1: (torch.eye(2).T, [None, "a", np.arange(3)])}, {"epsilon": 2.0}))
    found = store.load("key")
    tensor, (nothing, text, array) = found.state[1]
    assert (nothing, text, array.tolist(), found.facts) == (None, "a", [0, 1, 2], {"epsilon": 2.0})
    assert torch.equal(tensor, torch.eye(2))
    assert Path("cache").stat().st_mode & 0o777 == 0o700


def test_state_that_would_need_pickle_is_refused():
    with pytest.raises(ContractError, match="state_dict"):
        state.digest(torch.nn.Linear(1, 1))


def test_a_damaged_entry_is_computed_again():
    store = Store("cache")
    store.save("key", torch.ones(8))
    (file,) = Path("cache").rglob("key*")
    file.write_bytes(file.read_bytes()[:-1] + b"\x01")
    assert store.remember("key", lambda: "again") == "again"
