"""A data set as the pipeline gets it: 8-bit PNG files and a manifest, under made-up names."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import numpy.typing as npt
from PIL import Image

from ..cache.files import filling
from ..console.text import no_formula
from ..toolkit.pictures import picture
from .dataset import Dataset


def export_dataset(dataset: Dataset, folder: Path) -> None:
    """Patients, scans and sites become running numbers, and no header value is written."""
    with filling(folder):
        _write(dataset, folder)


def _write(dataset: Dataset, folder: Path) -> None:
    images, rows, counts = dataset.images, [], Counter[int]()
    numbers = zip(
        images.patients.tolist(), dataset.scans.tolist(), images.sites.tolist(), strict=True
    )
    for index, (patient, scan, site) in enumerate(numbers):
        counts[patient] += 1
        own = f"patient-{patient + 1:04}" if dataset.patient_level else ""
        name = Path(own, f"{counts[patient] if own else index + 1:06}.png")
        files = {"path": ("images", picture(images.pixels[index]))}
        if images.masks is not None:
            labels = images.masks[index].numpy()
            files["mask"] = "masks", label_picture(labels)
        row = {"patient": own, "scan": f"scan-{scan + 1}", "site": f"site-{site + 1}"}
        for column, (kind, image) in files.items():
            (folder / kind / own).mkdir(parents=True, exist_ok=True)
            image.save(folder / kind / name)
            row[column] = (kind / name).as_posix()
        rows.append({"path": "", **row, "role": dataset.roles[patient] or ""})
        if images.classes is not None:
            rows[-1]["label"] = label_cell(dataset.class_names[images.classes[index]])
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def label_cell(name: str) -> str:
    """A class's name that no spreadsheet takes for a formula. Readers drop the space again."""
    return no_formula(name, guard=" ")


def label_picture(labels: npt.NDArray[np.int32]) -> Image.Image:
    """As few bits as hold the labels. Those that came from colours go back to colours."""
    if labels.max() >= 2**16:
        return Image.fromarray((labels[..., None] >> np.array([16, 8, 0])).astype(np.uint8))
    return Image.fromarray(labels.astype(np.uint8 if labels.max() < 2**8 else np.uint16))
