"""Reading images that are not the run's own, such as synthetic or public ones."""

from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ..contracts import Context, Training, Window
from ..data.comparison import in_channels_of
from ..data.load import load
from ..data.options import ReadingOptions
from ..errors import InputError


class ImagesRead(NamedTuple):
    pixels: Tensor
    classes: Tensor | None
    """Numbered as in these `class_names`, which need not be the real data's."""
    class_names: tuple[str, ...]
    skipped: int
    """The files that hold no image."""
    window: Window | None


def read_images(
    path: Path, train: Training, context: Context, *, side: int = 0, array: str = "", axes: str = ""
) -> ImagesRead:
    """Through the members' window and in their channels, and at their side if none is given."""
    channels, own_side, _ = train.members.shape
    found = load(
        path,
        side or own_side,
        window=train.window,
        synthetic=True,
        progress=context.progress,
        options=ReadingOptions(array=array, axes=axes),
    )
    if found.flattened:  # A copy among them would go unseen.
        raise InputError(f"{path}: {'; '.join(found.warnings)}")
    pixels = in_channels_of(found.images.pixels, channels)
    return ImagesRead(pixels, found.images.classes, found.class_names, found.skipped, found.window)
