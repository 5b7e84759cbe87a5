from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from harness.contracts import (
    Context,
    Fitted,
    Generator,
    Request,
    Samples,
    State,
    Training,
    hookimpl,
    to_images,
)
from harness.data.comparison import in_channels_of
from harness.data.dataset import Dataset
from harness.data.load import load
from harness.data.options import ReadingOptions
from harness.errors import InputError, unknown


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
        channels, side, _ = train.members.shape
        found = load(
            self.path,
            side,
            window=train.window,
            synthetic=True,
            progress=context.progress,
            options=ReadingOptions(array=self.array, axes=self.axes),
        )
        if found.flattened:  # A copy among them would go unseen.
            raise InputError(f"{self.path}: {'; '.join(found.warnings)}")
        return Fitted(
            (in_channels_of(found.images.pixels, channels), self._classes(found, train)),
            {
                "images": len(found.images),
                "skipped_files": found.skipped,
                "window": str(found.window or "none"),
            },
        )

    def sample(self, state: State, request: Request, context: Context) -> Tensor | Samples:
        pixels, classes = state
        chosen = torch.randperm(len(pixels), generator=context.generator())[: request.count]
        images = to_images(pixels[chosen])
        return images if classes is None else Samples(images, classes=classes[chosen])

    def _classes(self, found: Dataset, train: Training) -> Tensor | None:
        """Numbered as the real data's are."""
        if found.images.classes is None or not train.class_names:
            return None
        for name in sorted(set(found.class_names) - set(train.class_names)):
            raise InputError(f"{self.path}: {unknown('label', name, train.class_names)}")
        numbers = torch.tensor([train.class_names.index(name) for name in found.class_names])
        return numbers[found.images.classes]


@hookimpl
def register_plugins() -> list[type]:
    return [Folder]
