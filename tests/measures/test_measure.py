"""A new measurement is one file."""

import json
import sys
from pathlib import Path

import pytest

import harness.measures
from harness import InputError
from harness.measures.measure import measures
from harness.results.runs import read_run
from suites import bench, write_suite

SOURCE = """
from ..engine.task import stage
from .measure import Measure, Pending
from .parts import Part, Share, mean_of_folds

class Brightness(Part):
    mean: Share

@stage("brightness", cpu_only=True)
def brightness(context, pool, picks):
    return {"mean": float(pool.pixels[picks].float().mean() / 255)}

def plan(subject):
    task = brightness.task(subject.label)(subject.release.pool.output, subject.release.picks.output)
    return Pending([task], lambda read: read.part(Brightness, task, "bright"))

MEASURE = Measure("bright", Brightness, plan, mean_of_folds)
"""


@pytest.fixture
def added(monkeypatch):
    Path("brightness.py").write_text(SOURCE)
    monkeypatch.setattr(harness.measures, "__path__", [*harness.measures.__path__, str(Path.cwd())])
    measures.cache_clear()
    yield next(each for each in measures() if each.name == "bright")
    measures.cache_clear()
    del sys.modules["harness.measures.brightness"]


@pytest.mark.slow
def test_it_is_computed_pooled_stored_and_checked_when_read(added, few_patients):
    suite = write_suite(settings={"folds": 2}, controls="copy", attacks="nnd")
    results, _ = bench(suite, data=few_patients, out="out")
    (row,) = results["rows"]
    first, second = (fold["bright"]["mean"] for fold in row["folds"])
    assert first != second and row["bright"]["mean"] == pytest.approx((first + second) / 2)
    assert added.of(read_run(Path("out"), pytest.fail).rows[0]).mean == row["bright"]["mean"]
    row["bright"]["mean"] = 2
    Path("out/results.json").write_text(json.dumps(results))
    with pytest.raises(InputError):
        read_run(Path("out"), pytest.fail)
