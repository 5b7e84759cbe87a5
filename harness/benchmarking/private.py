"""What a run leaves in its private folder: contact sheets, named patients and tracebacks."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ..cache.code import source_digest
from ..cache.digests import key
from ..cache.files import write_whole
from ..console.contact_sheet import contact_sheet
from ..console.text import file_name
from ..engine.computation import Computation
from ..engine.task import Task
from ..publishing.folders import private_of
from ..publishing.releases import INDEX
from ..publishing.text_tables import csv_of
from ..results.model import Results
from .methods import Methods
from .plan import Plan

FAILURES, NAMED = "failures.txt", "named.csv"
SHEET = re.compile(r"(release|attack)-\d{3,}-[A-Za-z0-9-]*\.png")


def private_files(out: Path) -> list[Path]:
    """Those that a run wrote there. Any others are the user's."""
    return list(filter(is_of_a_run, sorted(private_of(out).iterdir())))


def is_of_a_run(file: Path) -> bool:
    return file.name in (INDEX, FAILURES, NAMED) or bool(SHEET.fullmatch(file.name))


def write_sheets(
    out: Path, plan: Plan, methods: Methods, computation: Computation, phantom: bool
) -> None:
    folder, code = private_of(out), source_digest(contact_sheet.__module__)
    for number, row in enumerate(plan.rows):
        first = row.folds[0].preview
        if preview := computation.values.get(first.key):
            label = methods.label(row.cell)
            title = f"{label}, seed {row.cell.seed}" + (", fold 0" if row.folds[1:] else "")
            title += " (trained on phantoms)" if phantom else ""
            drawn = key("sheet", code, computation.headers[first.key].digest, title)
            sheet = computation.store.remember(drawn, partial(_sheet, preview[0], title), "preview")
            file = folder / f"release-{number:03}-{file_name(label)}.png"
            write_whole(file, sheet.numpy().tobytes(), private=True)
        for name, task in row.examination.leaks.items():
            if (
                isinstance(task, Task)
                and (leak := computation.values.get(task.key))
                and leak.exhibit
            ):
                title, pixels = leak.exhibit
                file = folder / f"attack-{number:03}-{file_name(name)}.png"
                write_whole(file, contact_sheet(pixels, f"{task.label}: {title}"), private=True)


def write_named(
    out: Path,
    plan: Plan,
    methods: Methods,
    results: Results,
    computation: Computation,
    ids: Sequence[str],
) -> None:
    """The members whom each attack names with near certainty."""
    lines: list[Sequence[object]] = [("row", "method", "seed", "attack", "fold", "patient")]
    for number, (tasks, row) in enumerate(zip(plan.rows, results.rows, strict=True)):
        examination, label = tasks.examination, methods.label(tasks.cell)
        for name in row.measured:
            task = examination.leaks[name]
            assert isinstance(task, Task)
            for fold, suspects in enumerate(computation.result(task).named or ()):
                patients = (
                    examination.folds[fold].cohort.split.patient_numbers.numpy()[suspects].tolist()
                )
                lines += [(number, label, row.seed, name, fold, ids[each]) for each in patients]
    write_whole(
        private_of(out) / NAMED, csv_of(lines).encode(errors="backslashreplace"), private=True
    )


def write_failures(out: Path, computation: Computation) -> None:
    """Each failure in full, and each plugin's own reason for measuring nothing."""
    told = (each for each in computation.failures.values() if each.kind == "failed" or each.details)
    if texts := dict.fromkeys(f"{each.label}\n{each.details or each.cause}\n" for each in told):
        content = "\n".join(texts).encode(errors="backslashreplace")
        write_whole(private_of(out) / FAILURES, content, private=True)


def _sheet(pixels: Tensor, title: str) -> Tensor:
    return torch.frombuffer(bytearray(contact_sheet(pixels, title)), dtype=torch.uint8)
