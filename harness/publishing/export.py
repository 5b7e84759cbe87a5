"""`harness export`: one row's release, as files."""

import csv
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console

from ..cache.store import private_folder
from ..data.export import check_empty, label_picture
from ..errors import InputError
from ..pictures import picture
from ..pipeline.releases import load_release
from ..report.text import warn
from ..scoring.composites import RELEASE_ATTACKS
from .entries import KINDS
from .runs import Row, Run, read_run

REAL = ("copy", "holdout")


@dataclass(frozen=True)
class Exported:
    """How many images were written, and why they may not be safe to pass on."""

    images: int
    warnings: list[str]


def export(
    results: str | Path,
    row: int,
    *,
    out: str | Path,
    cache: str | Path | None = None,
    console: Console | None = None,
) -> Exported:
    """Write the very images that were attacked as 8-bit PNG. Rows count from 0, as in the file."""
    complain, out = partial(warn, console or Console(stderr=True)), Path(out)
    run = read_run(Path(results), complain)
    if not 0 <= row < len(run.rows):
        raise InputError(f"{run.path}: there is no row {row}. It has {len(run.rows)}, from 0")
    check_empty(out)
    release = load_release(run.path.parent, run.rows[row]["digest"], Path(cache) if cache else None)
    warnings = risks(run.rows[row], run)
    for each in warnings:
        complain(f"row {row}, {row_label(run.rows[row])}: {each}")

    private_folder(out)
    pictures = {"path": ("images", map(picture, release.pixels))}
    if release.masks is not None:
        pictures["mask"] = "masks", map(label_picture, release.masks.numpy())
    names = [f"{number:06}.png" for number in range(1, len(release.pixels) + 1)]
    for folder, images in pictures.values():
        (out / folder).mkdir()
        for name, image in zip(names, images, strict=True):
            image.save(out / folder / name)
    with (out / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        paths = ([f"{folder}/{name}" for folder, _ in pictures.values()] for name in names)
        csv.writer(file).writerows([list(pictures), *paths])
    if warnings:
        lines = ["These images may give patients away. Treat them as patient data.", *warnings]
        (out / "WARNING.txt").write_text("\n- ".join(lines) + "\n", encoding="utf-8")
    return Exported(len(names), warnings)


def row_label(row: Row) -> str:
    return " / ".join(row["labels"].get(kind, row[kind]) for kind in KINDS)


def risks(row: Row, run: Run) -> list[str]:
    """What speaks against passing a row's images on. What was not tested speaks against it too."""
    found = ["these are real patients' images"] if row["generator"] in REAL else []
    results = {name: each for name, each in row["attacks"].items() if each}
    leaks = [f"{name} {each['estimate']:.2f}" for name, each in results.items() if each["found"]]
    if leaks or row["found"]:
        found.append("a leak was found" + (f" ({', '.join(leaks)})" if leaks else ""))
    if row["duplicates_of"] is None:
        found.append("it was not searched for copies")
    elif copies := row["duplicates_of"]["train"] + row["duplicates_of"]["dev"]:
        found.append(f"{copies} of its images are near-copies of patients' images")
    if (whose := row["facts"].get("masks_of", "nobody")) != "nobody":
        found.append(f"a real mask gives its patient away, and its masks are those of: {whose}")
    if missing := [name for name in RELEASE_ATTACKS if name not in results]:
        found.append(f"it may leak, since it was not attacked by {', '.join(missing)}")
    if (claim := row.get("guarantee")) and claim["void"]:
        found.append(f"its differential privacy is void, since {claim['void']}")
    if not run.protocol["data"]["patient_level"]:
        found.append("the data had no patient ids, so a leak could go unseen")
    if run.content["balance"] and not run.content["balance"]["comparable"]:
        found.append("members and controls differ, so the attacks' results cannot be trusted")
    return found
