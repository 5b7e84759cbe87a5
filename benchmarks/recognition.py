"""How well `identity` knows a patient in another scan. Prints a Markdown table.

    python -m benchmarks.recognition nih/manifest.csv --work DIR [--audit]

It takes the patients who have several images, and seeks each one's last among everybody's first.
The search was tuned on every second one of the first 428, in the order of their ids. `--audit` also
audits the last images of 200 of them as a synthetic set. DIR gets real images.
"""

import argparse
import csv
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from harness_plugins.attacks.identity import SHORTLIST, Identity
from PIL import Image
from rich.console import Console

import harness
from harness.benchmarking.inputs import real_images
from harness.cache.store import Store
from harness.console.progress import Steps
from harness.contracts import Context, to_images
from harness.data.folds import fold_roles
from harness.data.split import split
from harness.engine.memory import InMemory
from harness.measures.cohort import Cohort
from harness.measures.leaks import attempt_on_copies, pooled_leak
from harness.suites.method import method_of
from harness.toolkit import Recogniser, nearest

from .validity import header, row

MOST, MEMBERS, CONTROLS = 428, 200, 105


def read(rows, folder, side):
    images = (Image.open(folder / each["path"]).convert("L").resize((side, side)) for each in rows)
    return to_images(torch.from_numpy(np.stack([*images]))[:, None])


def first_guesses(repeated, folder):
    first, last = ([each[n] for each in repeated[:MOST]] for n in (0, -1))
    same = torch.tensor([a.get("view") == b.get("view") for a, b in zip(first, last, strict=True)])
    everyone = torch.arange(len(first))
    groups = {"All": everyone >= 0, "Not tuned on": everyone % 2 == 1, "Same view": same}
    groups |= {"PA against AP": ~same} if not same.all() else {}
    header("Search", *(f"{name} ({int(kept.sum())})" for name, kept in groups.items()))
    for side in (128, 32):
        known, asked = (read(each, folder, side) for each in (first, last))
        recogniser = Recogniser(torch.cat([asked, known]), Context())
        found = recogniser.matches(*map(recogniser.traits, (asked, known)), SHORTLIST)
        in_pixels = nearest(asked.flatten(1), known.flatten(1))
        for name, guesses in (("identity", found.indices), ("pixels", in_pixels.indices)):
            right = (guesses[:, 0] == everyone).double()
            row(f"{name}, {side} px", *(f"{right[each].mean():.0%}" for each in groups.values()))


def copies(manifest, work):
    """L3 of a release of the members' own images, over four folds."""
    header("Patients", "Size", "Released", "L3 of `copy`")
    for side in (128, 32):
        whole = real_images(
            manifest, side, None, "", Store(work / "cache"), Steps(Console(quiet=True))
        )
        patients = whole.images.patients
        repeated = whole.take(patients.bincount()[patients] > 1)
        for name, dataset, released in [
            ("With several images", repeated, None),
            ("All", whole, 1000),
        ]:
            splits = [split(dataset, roles, 0, mask="dev") for roles in fold_roles(dataset, 0, 4)]
            cohorts = [Cohort(each, fold=n, released=released) for n, each in enumerate(splits)]
            task = pooled_leak([attempt_on_copies(method_of(Identity()), x) for x in cohorts])
            found = "{estimate:.2f} [{low:.2f}, {high:.2f}]".format(
                **InMemory().result(task).public
            )
            row(name, f"{side} px", released or "All their images", found)


def audit(repeated, single, folder, work):
    members = [*repeated[1::2], *repeated[::2]][:MEMBERS]
    sets = {"train": [x[0] for x in members], "control": [x[0] for x in single[:CONTROLS]]}
    for role, rows in sets.items():
        for each in rows:
            (work / role / each["patient"]).mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / each["path"], work / role / each["patient"])
    (work / "made").mkdir(exist_ok=True)
    for number, each in enumerate(members):
        Image.open(folder / each[-1]["path"]).convert("L").save(work / "made" / f"{number}.png")
    paths = (work / each for each in ("train", "control", "made", "out"))
    found = harness.audit(*paths, cache=work / "cache", console=Console(stderr=True))
    with (work / "out-private" / "images.csv").open() as file:
        pairs = [(int(Path(x["file"]).stem), x["patient"]) for x in csv.DictReader(file)]
    right = {n for n, patient in pairs if patient.lstrip("'") == members[n][0]["patient"]}
    header("Verdict", "Reasons", "Images flagged", "Traced to the right patient")
    reasons = ", ".join(each["code"] for each in found["reasons"])
    row(found["verdict"], reasons, len(pairs), f"{len(right)} of {len(members)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--audit", action="store_true")
    options, rows = parser.parse_args(), defaultdict(list)
    with options.manifest.open() as file:
        for each in csv.DictReader(file):
            rows[each["patient"]].append(each)
    patients, folder = [rows[name] for name in sorted(rows)], options.manifest.parent
    repeated = [each for each in patients if each[1:]]
    first_guesses(repeated, folder)
    copies(options.manifest, options.work)
    if options.audit:
        audit(repeated, [each for each in patients if not each[1:]], folder, options.work)


if __name__ == "__main__":
    main()
