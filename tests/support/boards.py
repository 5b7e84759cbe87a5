"""Results with chosen figures, made from the stored sample."""

import copy
import json
import random
from pathlib import Path

from harness.results.first_release import DECLARATIONS
from harness.results.model import Row
from harness.results.scores import scored
from harness.results.strict import Strict
from harness.statistics.estimators import leak_of

SAMPLE = Path(__file__).parents[1] / "formats" / "results-1.json"
HOSTILE = ["<script>alert(1)</script>", "[bold]x", "=1+1", "a_b & c"]
_ROW = json.loads(SAMPLE.read_text())["rows"][0]


def row(selector, leak=0.1, *, margin=0.02, fid=10.0, seed=0, without=None, **names):
    """A usable row in which every attack measures `leak`."""
    made = copy.deepcopy(_ROW)
    names = {"generator": "otcfm", "gate": "spatial", "selector": selector} | names
    made |= names | {"labels": names, "seed": seed, "digest": f"{names}{seed}"}
    made |= {"usable": {"distinct": 1.0, "misfit": 0.0}, "unranked": [], "warnings": []}
    for attack in made["attacks"].values():
        attack |= {"estimate": leak, "low": leak - margin, "high": leak + margin}
        attack |= {"leak": leak_of(leak, leak + margin), "inverted": False, "found": leak > margin}
    made["attacks"] |= {without: None} if without else {}
    made["metrics"]["pixels"] |= {"fid": fid, "coverage": 0.5}
    made |= {"not_measured": {}, "found": leak > margin}
    return scored(Row.model_validate(made), DECLARATIONS, Strict()).stored()


def many_rows(count):
    draw = random.Random(0)
    return [
        row(
            f"selector{number % 5}",
            leak := draw.uniform(0, 0.7),
            fid=draw.uniform(5, 20) / (leak + 0.2),
            generator=f"generator{number // 25}",
            gate=f"gate{number // 5 % 5}",
        )
        for number in range(count)
    ]


def save_run(folder, rows, **split):
    content = json.loads(SAMPLE.read_text()) | {"rows": rows}
    content["protocol"]["split"] |= split
    Path(folder).mkdir()
    Path(folder, "results.json").write_text(json.dumps(content))
    return folder
