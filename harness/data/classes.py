"""The class of each image, such as its diagnosis, from a manifest's column `label`."""

from dataclasses import replace

import torch

from ..cache.state import digest
from .dataset import Dataset
from .spelling import natural

UNUSED = "the manifest's column 'label' is not used for classes"
MOST_CLASSES = 100
LEAST_PATIENTS = 5
"""A release that has images of a rarer class would tell that one of very few was a member."""


def with_classes(dataset: Dataset, synthetic: bool = False) -> Dataset:
    """The data set with a class for each image, or with a warning if its labels are no classes."""
    labels = dataset.labels
    names = sorted(set(labels), key=natural)
    if not any(names):
        return dataset
    numbers = {name: number for number, name in enumerate(names)}
    classes = torch.tensor([numbers[each] for each in labels])
    patients = torch.stack([classes, dataset.images.patients], 1).unique(dim=0)[:, 0].bincount()
    obstacles = {
        f"there is no label for {labels.count('')} of {len(labels)} images": "" in numbers,
        f"it has {len(names):,} different values, and the limit is {MOST_CLASSES}": (
            len(names) > MOST_CLASSES
        ),
        "all images have the same label": len(names) < 2 and not synthetic,
        f"{names[int(patients.argmin())]!r} has fewer than {LEAST_PATIENTS} patients": (
            patients.min() < LEAST_PATIENTS and not synthetic
        ),
    }
    if obstacle := next(filter(obstacles.get, obstacles), None):
        said = f"{UNUSED}, since {obstacle}"
        return replace(dataset, warnings=(*dataset.warnings, said))
    images = replace(dataset.images, classes=classes)
    return replace(dataset, images=images, class_names=tuple(names))


def without_classes(dataset: Dataset) -> Dataset:
    images = replace(dataset.images, classes=None)
    return replace(dataset, images=images, class_names=(), labels=())


def classes_digest(dataset: Dataset) -> str | None:
    """Of each image's class as a number. The digest of the data leaves classes out."""
    return None if dataset.images.classes is None else digest(dataset.images.classes)
