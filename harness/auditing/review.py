"""What the private review page shows: the closest pairs, and the most exposed patients."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ..data.dataset import Dataset
from ..data.split import Split
from ..toolkit.pictures import picture

PAIRS, PATIENTS = 24, 15


def review(real: Dataset, made: Dataset, split: Split, found: Mapping[str, Any]) -> dict[str, Any]:
    """`found` holds the results of the audit's tasks, with each attack's under its leak."""
    closeness = found["closeness"]
    originals = split.searched[closeness.indices]
    owners = real.images.patients[originals]

    def pair(index: int) -> dict[str, Any]:
        owner = int(owners[index])
        return {
            "index": index,
            "file": made.files[index],
            "original_file": real.files[originals[index]],
            "patient": real.patient_names[owner],
            "member": real.roles[owner] in ("train", "dev"),
            "distance": float(closeness.distances[index]),
            "alarming": bool(closeness.alarming[index]),
        }

    order = closeness.distances.argsort(stable=True).tolist()
    pairs = [pair(index) for index in order[: max(PAIRS, int(closeness.alarming.sum()))]]
    for shown in pairs[:PAIRS]:
        shown["image"] = _inline(made.images.pixels[shown["index"]])
        shown["original"] = _inline(real.images.pixels[originals[shown["index"]]])

    copies = torch.bincount(owners[closeness.alarming], minlength=len(real.patient_names))
    exposure = [
        {
            "patient": real.patient_names[number],
            "copies": int(copies[number]),
            "near_copies": round(found["L1"].statistics[0, suspect] ** 2 * len(made.images)),
            "nearness": found["L2"].statistics[0, suspect],
        }
        for suspect, number in enumerate(split.patient_numbers.tolist())
        if split.is_member[suspect]
    ]
    exposure.sort(key=lambda each: (-each["copies"], -each["near_copies"], -each["nearness"]))
    return {"pairs": pairs[:PAIRS], "more_copies": pairs[PAIRS:], "patients": exposure[:PATIENTS]}


def _inline(pixels: Tensor) -> str:
    file = io.BytesIO()
    picture(pixels).save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
