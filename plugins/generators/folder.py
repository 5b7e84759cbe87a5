from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from harness.contracts import (
    Context,
    Fitted,
    Generator,
    Request,
    State,
    Training,
    hookimpl,
    to_images,
)
from harness.data.comparison import in_channels_of
from harness.data.load import load
from harness.data.options import ReadingOptions
from harness.errors import InputError


@dataclass(frozen=True)
class Folder(Generator):
    """A ready set of images, whatever made it. The manifest must name its true members.

    `path` is read as any data is, through the real images' window. The pool is a random draw from
    it. A `label` tells several sets apart on a board, where paths never appear. `array` and
    `axes` say how to read NumPy files, as the options of those names do.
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
            in_channels_of(found.images.pixels, channels),
            {
                "images": len(found.images),
                "skipped_files": found.skipped,
                "window": str(found.window or "none"),
            },
        )

    def sample(self, state: State, request: Request, context: Context) -> Tensor:
        order = torch.randperm(len(state), generator=context.generator())
        return to_images(state[order[: request.count]])


@hookimpl
def register_plugins() -> list[type]:
    return [Folder]
