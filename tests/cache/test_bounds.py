"""The lower bounds that are known to matter. `.ci/lowest` runs every test at the bounds."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from harness.cache.store import Store

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def test_a_state_without_tensors_is_stored():
    Store("cache").save("key", {"fid": 1.5})
    assert Store("cache").load("key") == {"fid": 1.5}


def test_no_safetensors_is_allowed_that_loses_such_a_state():
    allowed = {each.name: each.specifier for each in map(Requirement, PROJECT["dependencies"])}
    assert not list(allowed["safetensors"].filter(["0.4.0", "0.4.1", "0.4.2", "0.4.3"]))
