"""What the user docs of a release showed. The JSON files only grow."""

import dataclasses
import importlib
import json
import shutil
from pathlib import Path

import pytest

import harness
from harness.cli import app
from harness.suites.method import defaults
from harness.suites.registry import Registry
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
