"""From the content of one file to its small 8-bit images, or to its whole volume."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import Image

from ..cache.shelf import Kept
from ..contracts import Window
from ..contracts.window import BY_SCAN
from ..errors import InputError
from .dataset import fingerprint
from .entry import FileEntry
from .grids import NEARLY_SQUARE, Grid
from .readers import is_picture, read
from .readers.stack import Exam, Frames, ReadRequest, Skipped, Stack
from .shading import FLAT, extent_of, shaded, window_of_scan
from .window import NAMED

Shading = tuple[Window, float]
"""A window, and what to take off the values first."""
MOST_STRETCH = 8
TURNED = ". If only one of the two has an EXIF rotation, save both upright"
DIM = 16
"""An image of a stack that gets no more shades than this is taken to be of another scan."""


@dataclass(frozen=True, slots=True)
class Slice:
    """One image or whole volume, resized."""

    entry: FileEntry
    name: str
    """The file's, with a number if it holds several images."""
    pixels: npt.NDArray[np.uint8]
    """(channels, *shape)."""
    mask: npt.NDArray[np.int32] | None
    fingerprint: str
    """Of the picture at its own size."""
    size: tuple[int, ...]
    patient: str | None
    """As the file gives it."""
    series: str
    position: float
    flattened: bool
    """The file holds a picture, and the window left next to nothing of it."""
    lined_up: bool = False
    """Other images of its scan at the same position show the same place."""
    exam: Exam | None = None
    whole: Kept | None = None
    """At its own size and in true proportions, if that was asked for."""


def whole_volume(entry: FileEntry, stack: Stack, grid: Grid, shading: Shading | None) -> Slice:
    channels = [(each, False) for each in np.moveaxis(np.asarray(stack.frames), -1, 0)]
    if shading:
        channels = [shaded(x, *_own(shading, [x])) for x, _ in channels]
    voxels, flattened = zip(*channels, strict=True)
    pixels, mark = np.stack([*map(grid.volume, voxels)]), fingerprint(np.stack(voxels).tobytes())
    return Slice(
        entry, entry.name, pixels, None, mark, voxels[0].shape, None, "", 0, all(flattened)
    )


def slices_of(
    entry: FileEntry, stack: Stack, grid: Grid, request: ReadRequest, shading: Shading | None
) -> Iterator[Slice]:
    masks, count = _masks(entry, stack, request), len(stack.frames)
    lined_up = bool(entry.layout) or stack.repeats > 1
    for index, (frame, flattened) in enumerate(_in_shades(stack, shading)):
        aspect = stack.aspects[index] if stack.aspects else 1.0
        if frame.shape[-1] == 3 and (frame[..., :1] == frame).all():
            frame = frame[..., :1]
        # Scans that differ only in scale come out alike, and are no duplicates for that.
        own = stack.frames[index] if shading and shading[0].by_scan else frame
        position = float(index // stack.repeats) if lined_up else 0.0
        yield Slice(
            entry,
            f"{entry.name} #{index + 1}" if count > 1 else entry.name,
            np.stack([grid.image(plane, aspect) for plane in frame.transpose(2, 0, 1)]),
            None if masks is None else grid.image(masks[index], aspect),
            fingerprint(str(own.shape).encode() + own.tobytes()),
            frame.shape[:2],
            stack.patients[index] if stack.patients else None,
            stack.series,
            stack.positions[index] if stack.positions else position,
            flattened,
            lined_up,
            stack.exam,
            request.keep(_in_proportion(frame, aspect)) if request.keep else None,
        )


def _in_shades(stack: Stack, shading: Shading | None) -> Iterator[tuple[npt.NDArray[Any], bool]]:
    """A file holds a scan for each of its patients, and for each of its volumes if it is in 4D."""
    if shading is None:
        return ((frame, False) for frame in stack.frames)
    whose = stack.patients or [""] * len(stack.frames)
    names, scans = [(x, n % stack.repeats) for n, x in enumerate(whose)], defaultdict(list)
    for name, frame in zip(names, stack.frames, strict=True):
        scans[name].append(frame)
    own = {name: _own(shading, frames) for name, frames in scans.items()}
    least = FLAT if stack.series else 0 if stack.is_volume else DIM
    return (shaded(x, *own[name], least) for name, x in zip(names, stack.frames, strict=True))


def _own(shading: Shading, scan: Frames) -> Shading:
    return (window_of_scan([extent_of(scan, "")]), 0) if shading[0] is NAMED[BY_SCAN] else shading


def _masks(
    entry: FileEntry, stack: Stack, request: ReadRequest
) -> list[npt.NDArray[np.int32]] | None:
    source, labels = entry.mask or entry.path, stack.masks
    if entry.mask:
        found = read(entry.mask, request._replace(labels=True))
        if isinstance(found, Skipped):
            raise InputError(f"{source}: it holds no label map")
        labels = found.frames
    if labels is None:
        return None
    if len(labels) * stack.repeats == len(stack.frames):  # One map serves all of a 4D volume.
        labels = [each for each in labels for _ in range(stack.repeats)]
    if [each.shape[:2] for each in labels] != [each.shape[:2] for each in stack.frames]:
        is_turned = is_picture(entry.path) and _shape(labels)[:0:-1] == _shape(stack.frames)[1:]
        raise InputError(
            f"{source}: its masks are {_shape(labels)} and the images of {entry.name} are "
            f"{_shape(stack.frames)} (count, height, width)" + TURNED * is_turned
        )
    if any(
        each.dtype.kind == "f" and not np.allclose(each, np.rint(each), atol=1e-3)
        for each in labels
    ):
        raise InputError(f"{source}: a mask must hold whole numbers, but this one has fractions")
    if any(each.shape[-1] == 3 and not (each[..., :1] == each).all() for each in labels):
        return [(each @ np.array([1 << 16, 1 << 8, 1])).astype(np.int32) for each in labels]
    return [np.rint(each[..., 0].astype(float)).astype(np.int32) for each in labels]


def _shape(frames: Frames) -> tuple[int, ...]:
    return len(frames), *frames[0].shape[:2]


def _in_proportion(frame: npt.NDArray[np.uint8], aspect: float) -> npt.NDArray[np.uint8]:
    if abs(aspect - 1) <= NEARLY_SQUARE:
        return frame
    aspect = min(MOST_STRETCH, max(1 / MOST_STRETCH, aspect))
    size = round(frame.shape[1] / min(1, aspect)), round(len(frame) * max(1, aspect))
    planes = (Image.fromarray(np.ascontiguousarray(each)) for each in frame.transpose(2, 0, 1))
    return np.stack([np.array(each.resize(size, Image.Resampling.BICUBIC)) for each in planes], -1)
