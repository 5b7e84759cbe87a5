"""Results in four folds, with chosen leaks."""

import json
from pathlib import Path

import numpy as np

from boards import row, save_run
from harness.results.first_release import DECLARATIONS
from harness.results.strict import Strict
from studies import pooled, sides

SUSPECTS = 200
RNG = np.random.default_rng(0)
MEMBERS, USUAL = sides(RNG, SUSPECTS), RNG.normal(size=(4, SUSPECTS))
ATTACKS, NAMES = Strict().attacks, Strict().names
NEARER = {"estimate": 0.0, "p_value": 0.5}


def attack(shift):
    """All rows have the same luck, as rows that filter one generator nearly do."""
    return pooled(USUAL + shift * MEMBERS, np.arange(SUSPECTS), MEMBERS)


def classifier(auc):
    return {"auc": auc, "auc_low": auc - 0.01, "auc_high": auc + 0.01, "images": 100}


def folded(name, shift, fid=10.0, coverage=0.5, aucs=(), **shifts):
    made = row(name, fid=fid)
    made["attacks"] = dict.fromkeys(NAMES, attack(shift)) | {
        n: attack(s) for n, s in shifts.items()
    }
    made["metrics"] = {"pixels": {"fid": fid, "coverage": coverage, "floor": {"coverage": 0.5}}}
    shared = {field: made[field] for field in ("released", "facts", "usable", "duplicates_of")}
    shared |= {"members": 100, "guarantee": None, "utility": None, "warnings": []}
    made["folds"] = [
        shared | {"digest": f"{name}{fold}", "metrics": {"pixels": {"fid": fid + fold}}}
        for fold in range(4)
    ]
    if aucs:
        made["utility"] = classifier(float(np.mean(aucs)))
        for fold, auc in zip(made["folds"], aucs, strict=True):
            fold["utility"] = classifier(auc)
    return made | {"unseen": {"release": {"control": NEARER, "dev": NEARER}}}


def save(folder, rows, **changes):
    file = Path(save_run(folder, rows, patients={"train": 100, "control": 100}), "results.json")
    content = json.loads(file.read_text())
    declared = {
        name: DECLARATIONS[names[0]].stored() | {"standard": name == names[0], "heading": name}
        for names in ATTACKS.values()
        for name in names
    }
    content["protocol"] |= {"folds": 4, "strict": 1, "least_coverage": 0.15}
    content["protocol"] |= {"declarations": declared, "attacks": {name: {} for name in NAMES}}
    content["protocol"] |= changes
    file.write_text(json.dumps(content))
    return folder
