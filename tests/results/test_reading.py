"""Whatever a results file holds, it is published or refused with a reason."""

import json
import random
from pathlib import Path

import pytest

import harness
from boards import SAMPLE, row, save_run
from suites import shared_text

ODD = [None, True, -1, 0, 1e300, 10**400, "", "x", [], {}, [[]], {"a": {}}]


def places(value):
    for name, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, name
        if isinstance(each, dict | list):
            yield from places(each)


@pytest.mark.slow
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
