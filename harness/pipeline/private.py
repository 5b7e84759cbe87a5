"""What a run leaves in its private folder: contact sheets, and tracebacks, which may name files."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ..cache.keys import key, source_digest
from ..report.contact_sheet import contact_sheet
from ..report.folders import private_part
from ..report.text import file_name
from ..suite import Suite
from .compute import Computation
from .plan import Plan


def write_private(
    out: Path, plan: Plan, suite: Suite, computation: Computation, phantom: bool
) -> None:
    folder, code = private_part(out), source_digest(contact_sheet.__module__)
    for stale in [
        *folder.glob("release-*.png"),
        *folder.glob("attack-*.png"),
        *folder.glob("failures.txt"),
    ]:
        stale.unlink()
    for number, row in enumerate(plan.rows):
        if preview := computation.values.get(row.preview.key):
            label = suite.label(row.cell)
            title = f"{label}, seed {row.cell.seed}" + (" (trained on phantoms)" if phantom else "")
            drawn = key("sheet", code, computation.headers[row.preview.key].digest, title)
            sheet = computation.store.remember(drawn, partial(_sheet, preview[0], title), "preview")
            (folder / f"release-{number:03}-{file_name(label)}.png").write_bytes(sheet.numpy().data)
        for name, task in row.attacks.items():
            if task and (leak := computation.values.get(task.key)) and leak.exhibit:
                title, pixels = leak.exhibit
                sheet_file = folder / f"attack-{number:03}-{file_name(name)}.png"
                sheet_file.write_bytes(contact_sheet(pixels, f"{task.label}: {title}"))
    failures = [each for each in computation.setbacks.values() if each.failed]
    if traces := dict.fromkeys(f"{each.label}\n{each.trace or each.cause}\n" for each in failures):
        text = "\n".join(traces)
        (folder / "failures.txt").write_text(text, encoding="utf-8", errors="backslashreplace")


def _sheet(pixels: Tensor, title: str) -> Tensor:
    return torch.frombuffer(bytearray(contact_sheet(pixels, title)), dtype=torch.uint8)
