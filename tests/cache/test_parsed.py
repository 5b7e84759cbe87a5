"""A later run need not parse a source file again, unless it was edited."""

import subprocess
import sys

import pytest

from harness.cache import syntax
from harness.cache.parsed import sources_kept_in
from harness.cache.store import Store

SOURCE = b"import importlib\nfrom . import helper as own\nimportlib.import_module(own.NAME)\n"


@pytest.fixture
def in_a_new_run(tmp_path, monkeypatch):
    def parse(content):
        monkeypatch.setattr(syntax, "parsed", {})
        with sources_kept_in(Store(tmp_path / "cache")):
            return syntax.parse(content)

    return parse


def test_a_kept_file_is_the_same_without_being_parsed(in_a_new_run, monkeypatch):
    first = in_a_new_run(SOURCE)
    monkeypatch.delattr(syntax, "ast")
    assert in_a_new_run(SOURCE) == first
    assert first.imports_by_name and ".helper" in first.imports


def test_an_edit_of_the_same_length_is_seen(in_a_new_run):
    assert in_a_new_run(SOURCE).digest != in_a_new_run(SOURCE.replace(b"NAME", b"MANE")).digest


def test_a_damaged_entry_is_made_again(in_a_new_run, tmp_path):
    first = in_a_new_run(SOURCE)
    (entry,) = (tmp_path / "cache/entries").iterdir()
    entry.write_bytes(entry.read_bytes().replace(first.digest.encode(), b"0" * 64))
    assert in_a_new_run(SOURCE) == first


@pytest.mark.slow
def test_planning_imports_no_library_that_only_computing_needs():
    program = (
        "import sys, harness; harness.bench; from harness.suites.registry import Registry; "
        "Registry(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"scipy.stats", "scipy.optimize", "sklearn", "timm", "torch._dynamo"} & set(loaded)
