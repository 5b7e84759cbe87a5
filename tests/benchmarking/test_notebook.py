"""Suites as dicts, and plugins that exist only as classes in a running Python."""

import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from types import ModuleType

import pytest

import harness
from harness.cache.live import live_code
from harness.contracts import Generator
from suites import HEADER, SMALL, bench

CELL = """
LEVEL, TABLE = 0.1, torch.zeros(3)

class Helper:
    def twice(self, x):
        return [2 * each for each in x]

def level():
    return LEVEL + Helper().twice(TABLE)[0]

@dataclass(frozen=True)
class Flat(Generator):
    noise: float = 0.1

    def fit(self, train, context):
        with open("fits", "a") as file:
            file.write("x")
        return train.members.images.mean(0)

    def sample(self, state, request, context):
        return (state + level() + self.noise * request.noise(range(request.count))).clamp(-1, 1)
"""


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell as Jupyter does: in a __main__ that has no file."""
    main = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", main)

    def run(cell):
        exec(compile(HEADER + dedent(cell), f"<cell {id(cell)}>", "exec"), vars(main))
        return main

    return run


@pytest.mark.parametrize(
    "change",
    [
        "LEVEL = 0.2",
        "TABLE[0] = 1",
        "def level(): return 0",
        CELL.replace("2 * each", "3 * each"),
        CELL.replace("mean(0)", "amax(0)"),
        "Flat.sample = lambda self, state, request, context: state",
    ],
)
def test_a_class_counts_with_all_that_it_names(notebook, change):
    before = live_code(notebook(CELL).Flat).digest
    assert live_code(notebook("\n\nunused = 1\n" + CELL).Flat).digest == before
    assert live_code(notebook(change).Flat).digest != before


def test_a_class_that_names_something_unreadable_is_never_taken_for_known(notebook):
    cls = notebook(CELL + "LEVEL = (x for x in [1])").Flat
    assert live_code(cls).digest != live_code(cls).digest


@pytest.mark.slow
def test_a_class_runs_is_cached_and_runs_again_after_an_edit(notebook, few_patients):
    def digests(entries, **options):
        suite = SMALL | {"data": few_patients, "matrix": {"defences": entries, "attacks": ["mia"]}}
        rows = bench(suite, out="out", cache="cache", **options)[0]["rows"]
        assert all(row["status"] == "ok" and row["attacks"]["mia"] for row in rows)
        return [row["digest"] for row in rows]

    first = digests([notebook(CELL).Flat])
    assert digests(["flat"], plugins=[notebook(CELL).Flat]) == first
    assert Path("fits").read_text() == "x"
    assert digests([notebook("LEVEL = 0.3").Flat]) != first
    cls = notebook(CELL).Flat
    assert digests([cls(noise=0.2), {"name": cls, "noise": [0.1]}])[1:] == first


def test_a_class_is_refused_where_another_process_would_need_it():
    @dataclass(frozen=True)
    class Local(Generator):
        def fit(self, train, context): ...
        def sample(self, state, request, context): ...

    with pytest.raises(harness.InputError, match="Save it in a file"):
        harness.bench({"matrix": {"defences": [Local]}}, workers=2)
    with pytest.raises(harness.InputError, match=r"the suite: .*sise"):
        harness.bench({"sise": 32, "matrix": {"defences": [Local]}})
