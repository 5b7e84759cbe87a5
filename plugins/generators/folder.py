from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from harness.contracts import (
    Context,
    Fitted,
    Generator,
    InputError,
    Request,
    Samples,
    State,
    Training,
    hookimpl,
    to_images,
)
from harness.runtime import read_images, unknown


@dataclass(frozen=True)
class Folder(Generator):
    """A finished set of synthetic images, from any generator.

    The harness must know which patients that generator saw. Give `split` if it was trained on the
    export of `harness split`. Otherwise the manifest of the real data must name the true members.

    `path` is read as any data is, through the real images' window. If it has a manifest, the column
    `label` there may give each image's class. The pool is a random draw from the set. The parameter
    `label` tells several sets apart on a board, where paths never appear. `array` and `axes` say
    how to read NumPy files, as the options of those names do.
    """

    path: Path
    label: str = ""
    array: str = ""
    axes: str = ""

    trained_elsewhere = True

    def fit(self, train: Training, context: Context) -> Fitted:
        found = read_images(self.path, train, context, array=self.array, axes=self.axes)
        classes = None
        if found.classes is not None and train.class_names:
            classes = self._numbers(found.class_names, train)[found.classes]
        return Fitted(
            (found.pixels, classes),
            {
                "images": len(found.pixels),
                "skipped_files": found.skipped,
                "window": str(found.window or "none"),
            },
        )

    def sample(self, state: State, request: Request, context: Context) -> Tensor | Samples:
        pixels, classes = state
        chosen = torch.randperm(len(pixels), generator=context.generator())[: request.count]
        images = to_images(pixels[chosen])
        return images if classes is None else Samples(images, classes=classes[chosen])

    def _numbers(self, names: tuple[str, ...], train: Training) -> Tensor:
        """Those that the real data gives to these classes."""
        for name in sorted(set(names) - set(train.class_names)):
            raise InputError(f"{self.path}: {unknown('label', name, train.class_names)}")
        return torch.tensor([train.class_names.index(name) for name in names])


@hookimpl
def register_plugins() -> list[type]:
    return [Folder]
