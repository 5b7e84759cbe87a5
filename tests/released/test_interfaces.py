"""What programs were written against. The JSON files describe commit 7ad5636, and only grow."""

import dataclasses
import importlib
import json
import shutil
from pathlib import Path
from unittest import mock

import pytest
from harness.method import defaults
from harness.registry import Registry

import harness
from harness._moved import HOMES, RENAMED
from harness.cli import app
from interfaces import commands, describe
from suites import bench, write_suite

HERE = Path(__file__).parent
NAMES, COMMANDS, PLUGINS = (
    json.loads((HERE / f"{each}.json").read_text()) for each in ("names", "commands", "plugins")
)


def positional(parameters):
    return [name for name, kind, _ in parameters if kind.startswith("POSITIONAL")]


def required(parameters):
    return {name for name, _, needed in parameters if needed}


@pytest.mark.parametrize("place", NAMES)
def test_a_released_name_is_importable_where_it_was_and_takes_the_same_calls(place):
    module, name = place.split(":")
    now = describe(getattr(importlib.import_module(module), name))
    assert NAMES[place].keys() <= now.keys()
    for member, before in NAMES[place].items():
        if before is not None:
            assert positional(now[member])[: len(positional(before))] == positional(before)
            assert {each[0] for each in before} <= {each[0] for each in now[member]}
            assert required(now[member]) <= required(before)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_released_command_keeps_its_flags_and_needs_no_new_one(name):
    now, before = commands(app)[name], COMMANDS[name]
    for flag, default in before.items():
        assert now[flag] == default or default == "required"
    assert all(before.get(flag) == "required" for flag in now if now[flag] == "required")


def test_the_built_in_plugins_keep_their_parameters_and_defaults():
    registry = Registry()
    for name, before in PLUGINS.items():
        now = {
            parameter: "required" if value is dataclasses.MISSING else value
            for parameter, value in defaults(registry.find(*name.split())).items()
        }
        assert before.items() <= now.items(), name


@pytest.mark.slow
def test_the_packages_that_a_release_scaffolded_pass_their_checks_and_run(few_patients):
    shutil.copytree(HERE / "packages", "packages")
    files = sorted(Path("packages").glob("*/old_*.py"))
    assert len(files) == 5
    for file in files:
        assert {each.outcome for each in harness.check(file)} == {"passed"}
        bench(file.with_name("suite.toml"), data=few_patients, plugins=[file], dry_run=True)
    suite = write_suite(
        settings={"spaces": ["old-space"]},
        generators=["old-generator"],
        gates=["old-gate"],
        selectors=["old-selector"],
        attacks=["old-attack"],
    )
    (row,) = bench(suite, data=few_patients, plugins=files, isolation=False)[0]["rows"]
    assert row["status"] == "ok"
    assert row["attacks"]["old-attack"] and row["metrics"]["old-space"]


@pytest.mark.parametrize("old", HOMES)
def test_each_module_that_moved_hands_on_the_names_of_its_new_homes(old):
    stand_in = importlib.import_module(old)
    for home in map(importlib.import_module, HOMES[old][:1]):
        names = [name for name in vars(home) if name[0] != "_" and name not in RENAMED]
        assert all(getattr(stand_in, name) is getattr(home, name) for name in names)
    assert not hasattr(stand_in, "never_was")


def test_a_renamed_name_answers_to_its_old_one():
    from harness.engines.messages import Setback

    from harness.tasks.messages import Failure

    assert Setback is Failure


def test_a_patch_under_an_old_name_reaches_the_new_home_and_is_undone():
    from harness.toolkit import training

    before = training.WARMUP_STEPS
    with mock.patch("harness.learning.loop.WARMUP_STEPS", 1):
        assert training.WARMUP_STEPS == 1
    assert before == training.WARMUP_STEPS
