"""Phantoms in two classes that any classifier can learn."""

from dataclasses import replace
from pathlib import Path

from harness.data.export import export_dataset


def save_labelled(dataset, folder):
    """Every second patient has a white spot. The classes' names must never be published."""
    images = dataset.images
    classes, pixels = images.patients % 2, images.pixels.clone()
    pixels[classes == 1, :, 12:20, 12:20] = 255
    images = replace(images, pixels=pixels, masks=None, classes=classes)
    names = "secret-clear", "secret-spot"
    export_dataset(replace(dataset, images=images, class_names=names), Path(folder))
    return Path(folder)
