"""Whatever a results file holds, it is published or refused with a reason."""

import json
import random
from pathlib import Path

import pytest

import harness
from boards import SAMPLE, row, save_run
from harness.results.model import RANKING
from harness.results.runs import read_results
from suites import shared_text

ODD = [None, True, -1, 0, 1e300, 10**400, "", "x", [], {}, [[]], {"a": {}}]


def places(value):
    for name, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, name
        if isinstance(each, dict | list):
            yield from places(each)


@pytest.mark.thorough
def test_no_odd_value_in_any_field_gives_a_traceback(command):
    draw, outcomes = random.Random(0), set()
    for _ in range(300):
        content = json.loads(SAMPLE.read_text())
        content["rows"] = content["rows"][:1]
        inside, name = draw.choice(list(places(content)))
        inside[name] = draw.choice(ODD)
        Path("results.json").write_text(json.dumps(content))
        outcomes.add(command("publish", "results.json", "--out", "site")[0])
    assert outcomes == {0, 2}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda row: row["attacks"]["mia"].update(raw=None), "mia.raw must be a number"),
        (lambda row: row["facts"].update(log="x" * 2 * 10**6), "facts are past the limit"),
        (lambda row: row["facts"].update(a=json.loads("[" * 99 + "]" * 99)), "nested past"),
        (lambda row: row["parameters"].pop("gate"), "lacks the parameters of its gate"),
    ],
)
def test_what_no_run_writes_is_refused_with_its_place(spoil, message):
    spoil(spoilt := row("x"))
    with pytest.raises(harness.InputError, match=rf"results\.json: .*{message}"):
        harness.publish(save_run("a", [spoilt]), out="site")


def test_a_stored_fact_that_holds_an_image_or_a_path_is_not_published():
    facts = {"image": [[201, 202], [203, 204]], "from": "saved in /x/DOE JANE", "steps": 7}
    harness.publish(save_run("a", [row("x") | {"facts": facts}]), out="site")
    assert "steps=7" in shared_text("site")
    assert not any(each in shared_text("site") for each in ("201, 202", "DOE"))


@pytest.mark.parametrize("least", [None, 0.0, 0.15], ids=["first release", "lowered", "usual"])
@pytest.mark.parametrize("coverage", [0.0, None])
def test_no_board_ranks_a_row_that_does_not_cover_the_real_images(least, coverage):
    content = json.loads(SAMPLE.read_text()) | {"rows": [row("x")]}
    content["protocol"] |= {} if least is None else {"least_coverage": least}
    assert read_results(content)[0].rows[0].rank_release == 1
    metrics = content["rows"][0]["metrics"]
    metrics["pixels"] = None if coverage is None else metrics["pixels"] | {"coverage": coverage}
    results, forged = read_results(content)
    assert (results.rows[0].rank_release, forged) == (None, [])
    assert read_results(content | {"ranking": RANKING})[1] == [0]


def test_a_stored_guarantee_under_a_window_from_the_sets_range_is_void():
    claim = {"guarantee": {"epsilon": 1.0, "delta": 1e-5, "void": None}}
    content = json.loads(SAMPLE.read_text()) | {"rows": [row("x") | claim]}
    assert read_results(content)[0].rows[0].guarantee.void is None
    content["protocol"]["data"]["window"] = {"name": "range", "low": 0, "high": 4095}
    assert "window" in read_results(content)[0].rows[0].guarantee.void
