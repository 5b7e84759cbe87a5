"""The data's channels and classes, taken from the dev patients alone.

A private generator's release shows both, so no member may have a say in them.
"""

from dataclasses import replace

import torch

from ..console.text import counted
from .classes import UNUSED, with_classes, without_classes
from .comparison import in_channels_of
from .dataset import Dataset

WHY = "since a private generator's {} must follow from the dev patients alone"


def formed_by(dev: list[int], dataset: Dataset) -> Dataset:
    """What becomes of each other image depends on that image and on the `dev` patients."""
    shown = dataset.take(torch.isin(dataset.images.patients, torch.tensor(dev).long()))
    formed = _in_classes_of(replace(without_classes(shown), labels=shown.labels), dataset)
    pixels = shown.images.pixels
    if pixels.shape[1] == 1 or (pixels != pixels[:, :1]).any():
        return formed
    images = replace(formed.images, pixels=in_channels_of(formed.images.pixels, 1))
    said = f"colour images are read as grey, {WHY.format('channels')}"
    return replace(formed, images=images, warnings=(*formed.warnings, said))


def form_of(dataset: Dataset) -> tuple[object, ...]:
    return dataset.images.pixels.shape, dataset.class_names


def _in_classes_of(shown: Dataset, dataset: Dataset) -> Dataset:
    if not any(dataset.labels):
        return dataset
    shown, why = with_classes(replace(shown, warnings=())), WHY.format("classes")
    warnings = [each for each in dataset.warnings if not each.startswith(UNUSED)]
    if not shown.class_names:
        cause = "".join(shown.warnings).removeprefix(f"{UNUSED}, since ") or "none has a label"
        said = f"{UNUSED}, {why}, and among those {cause}. A manifest can name more dev patients"
        return replace(without_classes(dataset), warnings=(*warnings, said))
    fits = torch.tensor([each in shown.class_names for each in dataset.labels])
    if left_out := int((~fits).sum()):
        images = counted(left_out, "image")
        warnings.append(f"{images} with no label or another one had to be left out, {why}")
    return with_classes(replace(dataset.take(fits), warnings=tuple(warnings)))
