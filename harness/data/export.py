"""A data set as the pipeline gets it: 8-bit PNG files and a manifest, under made-up names."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt
from PIL import Image
from torch import Tensor

from ..cache.files import filling
from ..console.text import no_formula
from ..toolkit.pictures import picture
from .dataset import Dataset
from .manifest import COLUMNS, ByColumn, write_manifest


def export_dataset(dataset: Dataset, folder: Path, to_train_on: bool = False) -> None:
    """Patients, scans and sites become running numbers, and no header value is written.

    Prompts may name anybody, so they go only with images that a model is `to_train_on`.
    """
    images, names, counts = dataset.images, [], Counter[str]()
    patients = images.patients.tolist()
    ids = [f"patient-{patient + 1:04}" if dataset.patient_level else "" for patient in patients]
    for own in ids:
        counts[own] += 1
        names.append(Path(own, f"{counts[own]:06}.png"))
    cells: dict[str, Sequence[str]] = {
        "patient": ids,
        "scan": [f"scan-{scan + 1}" for scan in dataset.scans.tolist()],
        "site": [f"site-{site + 1}" for site in images.sites.tolist()],
        "role": [dataset.roles[patient] or "" for patient in patients],
        **label_column(images.classes, dataset.class_names),
    }
    if to_train_on and images.prompts:
        cells["prompt"] = [no_formula(each, guard=" ") for each in images.prompts]
    with filling(folder):
        write_images(folder, names, images.pixels, images.masks, cells)


def write_images(
    folder: Path, names: Sequence[Path], pixels: Tensor, masks: Tensor | None, cells: ByColumn
) -> None:
    """Write images/NAME, masks/NAME, and a manifest of them that has the further `cells`."""
    pictures, columns = {"path": ("images", map(picture, pixels))}, dict(cells)
    if masks is not None:
        pictures["mask"] = "masks", map(_label_picture, masks.numpy())
    for column, (kind, images) in pictures.items():
        columns[column] = [(kind / name).as_posix() for name in names]
        for path, image in zip(columns[column], images, strict=True):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            image.save(folder / path)
    write_manifest(folder, {column: columns[column] for column in COLUMNS if column in columns})


def label_column(classes: Tensor | None, names: Sequence[str]) -> ByColumn:
    """Classes' names that no spreadsheet takes for formulas. Readers drop the space again."""
    if classes is None:
        return {}
    return {"label": [no_formula(names[number], guard=" ") for number in classes]}


def _label_picture(labels: npt.NDArray[np.int32]) -> Image.Image:
    """As few bits as hold the labels. Those that came from colours go back to colours."""
    if labels.max() >= 2**16:
        return Image.fromarray((labels[..., None] >> np.array([16, 8, 0])).astype(np.uint8))
    return Image.fromarray(labels.astype(np.uint8 if labels.max() < 2**8 else np.uint16))
