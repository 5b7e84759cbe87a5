import errno
import json
import os
import random
import time
from pathlib import Path

import pytest

import harness
from harness.cache.store import Store
from harness.cache.upkeep import DAY, contents
from suites import bench, write_plugins, write_suite

UNRULY = """
import os, time
@dataclass(frozen=True)
class Unruly(Selector):
    does: str
    def select(self, candidates, size, context):
        print("noise on standard output")
        {"exit": lambda: os._exit(3), "hang": lambda: time.sleep(600), "well": int}[self.does]()
        return torch.arange(size)
"""
HUNGRY = """
@dataclass(frozen=True)
class Hungry(Generator):
    fits: int
    def fit(self, train, context):
        return None
    def sample(self, state, request, context):
        def batch(indices):
            if len(indices) > self.fits:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return request.noise(indices).tanh()
        return torch.cat(list(context.batched("images", batch, request.count, 16)))
"""
FICKLE = """
import os
@dataclass(frozen=True)
class Fickle(Generator):
    "As on a GPU, no two trainings agree."
    def fit(self, train, context):
        return train.members.images[:1] * (0.5 + int.from_bytes(os.urandom(4)) / 2**33)
    def sample(self, state, request, context):
        return (state + request.noise(range(request.count))).tanh()
"""


def entries(stage=None):
    return [each.path for each in contents(Path("cache")) if stage in (None, each.stage)]


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--workers", 2]], ids=str)
def test_a_plugin_that_exits_or_hangs_costs_only_its_own_cells(command, few_patients, options):
    selectors = [{"name": "unruly", "does": ["exit", "hang", "well"]}]
    suite = write_suite(generators=["noise"], selectors=selectors, attacks=[])
    plugins = write_plugins(UNRULY, "Unruly")
    status, *_ = command(
        "bench", suite, "--data", few_patients, "--plugin", plugins, "--time-limit", 4, *options
    )
    rows = json.loads(Path("harness-results/results.json").read_text())["rows"]
    assert status == 1
    assert [row["failures"] for row in rows] == [
        [{"stage": "select", "cause": "its process exited with status 3"}],
        [{"stage": "select", "cause": "it was stopped at the time limit of 4 seconds"}],
        [],
    ]


@pytest.mark.slow
def test_out_of_memory_halves_the_batch_until_it_fits(few_patients):
    suite = write_suite(generators=[{"name": "hungry", "fits": [3, 0]}])
    plugins = [write_plugins(HUNGRY, "Hungry")]
    results, _ = bench(suite, data=few_patients, plugins=plugins, isolation=False)
    fitting, hopeless = results["rows"]
    assert fitting["status"] == "ok"
    assert "out of memory" in hopeless["failures"][0]["cause"]


def test_a_full_disk_stops_the_run_and_the_next_one_is_right(few_patients, monkeypatch):
    suite = write_suite(generators=["copy"])
    expected, _ = bench(suite, data=few_patients)
    replace = os.replace

    def full(source, target):
        if len(list(Path("cache").glob("entries/*"))) > 12:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full)
        with pytest.raises(harness.InputError, match="No space left"):
            bench(suite, data=few_patients, cache="cache")
    assert bench(suite, data=few_patients, cache="cache")[0]["rows"] == expected["rows"]


@pytest.mark.slow
def test_damage_anywhere_in_the_cache_gives_the_same_rows(few_patients):
    suite, draw = write_suite(generators=["copy"]), random.Random(0)
    expected, _ = bench(suite, data=few_patients, cache="cache")
    for number, path in enumerate(sorted(entries())):
        content = bytearray(path.read_bytes())
        content[draw.randrange(len(content))] ^= 4
        path.write_bytes(content if number % 3 else content[: len(content) // 2])
    assert bench(suite, data=few_patients, cache="cache")[0]["rows"] == expected["rows"]


@pytest.mark.slow
def test_a_row_never_mixes_two_trainings(few_patients):
    plugins = [write_plugins(FICKLE, "Fickle")]
    options = {"data": few_patients, "plugins": plugins, "cache": "cache", "isolation": False}
    (before,) = bench(write_suite(generators=["fickle"]), **options)[0]["rows"]
    for path in entries("fit generator") + entries("sample") + entries("attack")[:1]:
        path.unlink()
    results, _ = bench("suite.toml", **options)
    assert results["rows"][0]["metrics"] != before["metrics"]
    assert results["stages"]["fidelity"]["reused"] < results["stages"]["fidelity"]["tasks"]


def test_each_stage_reports_its_time_and_memory(few_patients):
    stages = bench(write_suite(generators=["copy"]), data=few_patients)[0]["stages"]
    assert {"fit generator", "sample", "select", "attack"} <= stages.keys()
    assert stages["attack"]["seconds"] > 0
    assert min(stage["peak_memory"] for stage in stages.values()) > 10**7


def test_pruning_takes_the_least_recently_used_and_nothing_of_the_users(command):
    store, keys = Store("cache"), [digit * 64 for digit in "012"]
    for key, days in zip(keys, (0, 10, 40), strict=True):
        store.save(key, days, {"stage": "sample"})
        os.utime(f"cache/entries/{key}.safetensors", (time.time() - days * DAY,) * 2)
    Path("cache/entries/notes.txt").write_text("mine")
    assert "sample 3" in " ".join(command("cache", "--cache", "cache")[1].split())
    for options, left in [
        (["--all", "--dry-run"], 3),
        ([], 2),
        (["--older-than", 5], 1),
        (["--max-size", 0], 0),
    ]:
        assert command("cache", "prune", "--cache", "cache", *options)[0] == 0
        assert [key for key in keys if key in store] == keys[:left]
    assert Path("cache/entries/notes.txt").exists()
