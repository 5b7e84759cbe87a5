"""`harness split`: exporting each fold's training images, and checking models trained on them.

split.json holds digests, by which a later run knows that it drew the very same split.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import ValidationError
from rich.console import Console

from ..cache.files import check_empty, filling, write_json
from ..cache.store import Store
from ..console.text import warn
from ..contracts import ImageSet
from ..data.classes import classes_digest
from ..data.dataset import Dataset
from ..data.digests import data_digest, split_digest
from ..data.export import export_dataset
from ..errors import InputError
from ..measures.parts import Part
from ..publishing.folders import check_export
from ..suites.registry import Registry
from ..suites.suite import Suite, load_suite
from .inputs import data_for, given_settings, where_is
from .splitting import Folds, folds_for

FILE = "split.json"
MOST_BYTES = 2**20


class ExportedSplit(Part):
    """split.json. It names no patient."""

    format: Literal[1]
    size: int
    channels: int
    data: str
    seed: int
    folds: int
    members: int
    canaries: int
    classes: list[str]
    """Their names, in the order of the numbers that a class-conditional model must give them."""
    classes_digest: str | None
    digests: list[str]
    """Of each fold."""


def split(
    suite: str | Path,
    *,
    out: str | Path,
    data: str | Path | None = None,
    cache: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
    seed: int | None = None,
    console: Console | None = None,
    one_per_patient: bool = False,
    **reading: str | None,
) -> dict[str, Any]:
    """Write `out`/fold-K/train, `out`/fold-K/dev and `out`/split.json, whose content is returned.

    `reading` takes `window`, `patient_pattern`, `columns`, `array` and `axes`, as `bench` does.
    The suite's generators are not looked at, since their files need not exist yet.
    """
    console, out = console or Console(stderr=True), Path(out)
    registry = Registry([Path(each) for each in plugins])
    given = given_settings(seed, one_per_patient, **reading)
    checked = load_suite(suite, registry, given, with_rows=False)
    source = where_is(data, checked, cache)
    check_export([source] if source else [], out)
    check_empty(out)
    dataset = data_for(checked, source, Store(cache), console)
    for warning in dataset.warnings:
        warn(console, warning)
    folds = folds_for(checked, dataset)
    described = _describe(checked, dataset, folds).stored()
    with filling(out):
        for number, fold in enumerate(folds.each):
            training = fold.usual.training
            for name, images in {"train": training.members, "dev": training.dev}.items():
                folder = out / f"fold-{number}" / name
                export_dataset(_unnamed(images, dataset), folder, to_train_on=True)
        write_json(described, out / FILE)
    return described


def check_splits(suite: Suite, dataset: Dataset, folds: Folds) -> None:
    """Refuse a generator whose split.json is not this run's: its members would be other people."""
    files = dict.fromkeys(file for cell in suite.cells if (file := cell.generator.split))
    if not files:
        return
    ours = _describe(suite, dataset, folds)
    for file in files:
        if cause := _difference(_read(file), ours):
            raise InputError(
                f"{file}: this split does not belong to this run, since {cause}. Use the suite, "
                "data and seed that `harness split` was given, or export and train again"
            )


def _describe(suite: Suite, dataset: Dataset, folds: Folds) -> ExportedSplit:
    return ExportedSplit(
        format=1,
        size=suite.size,
        channels=dataset.images.shape[0],
        data=data_digest(dataset.images),
        seed=suite.split_seed,
        folds=suite.folds,
        members=suite.members,
        canaries=suite.canaries,
        classes=list(dataset.class_names),
        classes_digest=classes_digest(dataset),
        digests=[split_digest(fold.usual) for fold in folds.each],
    )


def _read(file: Path) -> ExportedSplit:
    file = file / FILE if file.is_dir() else file
    try:
        if file.stat().st_size <= MOST_BYTES:
            return ExportedSplit.model_validate(json.loads(file.read_bytes()))
    except (ValidationError, ValueError, RecursionError, OSError):
        pass
    raise InputError(f"{file}: it is not a split.json that this version of `harness split` wrote")


def _difference(theirs: ExportedSplit, ours: ExportedSplit) -> str | None:
    """An export with more folds will do, since it begins with the same ones."""
    for name in ("size", "seed", "members", "canaries"):
        if (was := getattr(theirs, name)) != (now := getattr(ours, name)):
            return f"it has {name} = {was}, and the run has {now}"
    if theirs.folds < ours.folds or bool(theirs.folds) != bool(ours.folds):
        return f"it has {theirs.folds or 'no'} folds, and the run has {ours.folds or 'none'}"
    if theirs.data != ours.data:
        return "it was made from other images, or with another window or other patients' ids"
    if theirs.digests[: len(ours.digests)] != ours.digests:
        return (
            "its patients have other roles, as happens with another manifest or another setting of "
            "membership"
        )
    if theirs.classes and ours.classes and theirs.classes_digest != ours.classes_digest:
        return "its images have other classes"
    return None


def _unnamed(images: ImageSet, like: Dataset) -> Dataset:
    count = int(images.patients.max()) + 1
    return Dataset(
        images,
        torch.zeros_like(images.patients),
        ("",) * count,
        (None,) * count,
        "",
        patient_level=like.patient_level,
        class_names=like.class_names,
    )
