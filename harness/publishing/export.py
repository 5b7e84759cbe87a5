"""`harness export`: one row's release, as files."""

import csv
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console

from ..boards.figures import number as written
from ..cache.files import check_empty, filling
from ..cache.marks import check_unshared
from ..console.text import warn
from ..data.export import label_cell, label_picture
from ..errors import InputError
from ..release.pool import Pool
from ..results.labels import row_labels
from ..results.model import Row
from ..results.risk import assess, evidence_of
from ..results.runs import Run, read_run
from ..statistics.estimators import leak_of
from ..toolkit.pictures import picture
from .folders import WARNING
from .releases import load_release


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
    fold: int = 0,
    cache: str | Path | None = None,
    console: Console | None = None,
) -> Exported:
    """Write the very images that were attacked as 8-bit PNG. Rows and folds count from 0."""
    complain, out = partial(warn, console or Console(stderr=True)), Path(out)
    run = read_run(Path(results), complain)
    if not 0 <= row < len(run.rows):
        raise InputError(f"{run.path}: there is no row {row}. It has {len(run.rows)}, from 0")
    digests = run.rows[row].release_digests
    if not 0 <= fold < len(digests):
        raise InputError(f"{run.path}: there is no fold {fold}. It has {len(digests)}, from 0")
    check_empty(out)
    release = load_release(run.path.parent, digests[fold], Path(cache) if cache else None)
    warnings, label = risks(run.rows[row], run), row_labels(run.rows)[row]
    if warnings:
        check_unshared(out)
    if warnings and run.rows[row].folds:
        warnings.append(_of_fold(run.rows[row], fold))
    for each in warnings:
        complain(f"row {row}, {label}: {each}")
    with filling(out):
        # First, so that not even a killed export leaves images without their warning.
        if warnings:
            lines = ["These images may give patients away. Treat them as patient data.", *warnings]
            (out / WARNING).write_text("\n- ".join(lines) + "\n", encoding="utf-8")
        _write_images(release, out)
    return Exported(len(release.pixels), warnings)


def risks(row: Row, run: Run) -> list[str]:
    """What speaks against passing a row's images on."""
    return assess(evidence_of(row, run.results)).warnings


def _of_fold(row: Row, number: int) -> str:
    leaks = (each.folds[number] for each in row.measured.values())
    largest = max((leak_of(each.estimate, each.high) for each in leaks), default=None)
    return (
        f"those findings are of all {len(row.folds)} folds together. These images are fold "
        f"{number}'s. Their copies: {written(row.folds[number].copies(), 'd')}. Their "
        f"largest leak: {written(largest)}"
    )


def _write_images(release: Pool, out: Path) -> None:
    pictures = {"path": ("images", map(picture, release.pixels))}
    if release.masks is not None:
        pictures["mask"] = "masks", map(label_picture, release.masks.numpy())
    names = [f"{number:06}.png" for number in range(1, len(release.pixels) + 1)]
    for folder, images in pictures.values():
        (out / folder).mkdir()
        for name, image in zip(names, images, strict=True):
            image.save(out / folder / name)
    with (out / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        columns = {c: [f"{folder}/{name}" for name in names] for c, (folder, _) in pictures.items()}
        if release.classes is not None:
            columns["label"] = [label_cell(release.class_names[each]) for each in release.classes]
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
