"""From files to small 8-bit images, a few files at a time, so that the originals never pile up."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
from PIL import Image

from ..cache.shelf import Kept
from ..contracts import Window
from ..contracts.context import Progress
from ..contracts.window import DISPLAY
from ..errors import InputError
from .dataset import fingerprint
from .entry import FileEntry
from .limits import check_set
from .readers import is_picture, read
from .readers.stack import Exam, Frames, ReadRequest, Skipped, Stack
from .shading import Extent, common_window, extent_of, shaded
from .window import NAMED

A = TypeVar("A")
B = TypeVar("B")
Shading = tuple[Window, float]
"""A window, and what to take off the values first."""
MOST_THREADS = 8
NEARLY_SQUARE = 0.01
MOST_STRETCH = 8


@dataclass(frozen=True, slots=True)
class Slice:
    """One image, resized."""

    entry: FileEntry
    name: str
    """The file's, with a number if it holds several images."""
    pixels: npt.NDArray[np.uint8]
    """(channels, side, side)."""
    mask: npt.NDArray[np.int32] | None
    fingerprint: str
    """Of the picture at its own size."""
    size: tuple[int, int]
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


@dataclass
class Decoded:
    """A file's slices, or only its range while the window is undecided."""

    units: str = ""
    low: float = 0
    high: float = 0
    slices: list[Slice] = field(default_factory=list)
    warning: str | None = None
    extent: Extent | None = None
    bits: int = 0
    skipped: str = ""
    """What the file is, if it is no picture of anatomy."""
    shaded_with_others: bool = False
    """Whether its window or its offset followed from the values of the whole set."""


def in_parallel(function: Callable[[A], B], items: Sequence[A], progress: Progress) -> Iterator[B]:
    """`map` on several threads. Decoders and hashes release the interpreter's lock."""
    threads = min(MOST_THREADS, os.cpu_count() or 1)
    step = max(1, min(64, len(items) // (8 * threads)))
    chunks = [items[start : start + step] for start in range(0, len(items), step)]
    pool = ThreadPoolExecutor(threads)
    try:
        for done, results in enumerate(pool.map(lambda each: list(map(function, each)), chunks), 1):
            progress(done, len(chunks))
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)


def decode_all(
    entries: Sequence[FileEntry],
    side: int,
    wanted: Window | None,
    progress: Progress,
    request: ReadRequest,
) -> tuple[list[Decoded], Window | None]:
    """Each file's slices, and the set's window, if any file needed one."""
    asked = request._replace(own_window=not (wanted and wanted.name == "custom"))
    for_ct = wanted if wanted and wanted.name != "range" else NAMED["lung"]
    files, count = [Decoded()] * len(entries), 0

    def decode(shadings: dict[int, Shading | None]) -> None:
        def one(index: int) -> Decoded:
            return _decode(entries[index], side, asked, for_ct, shadings[index])

        nonlocal count
        for index, file in zip(shadings, in_parallel(one, [*shadings], progress), strict=True):
            files[index], count = file, count + len(file.slices)
            check_set(entries[0].path.parent, count, side)

    decode(dict.fromkeys(range(len(entries))))
    window = for_ct if any(file.units == "hounsfield" for file in files) else None
    # Values of no fixed unit are read twice: their window hangs on the range of them all.
    waiting = {index: file.extent for index, file in enumerate(files) if file.extent}
    if not waiting:
        return files, window
    may_be_ct = any(files[index].units == "bare" for index in waiting)
    chosen, offsets = common_window(waiting, window or wanted, may_be_ct)
    if window and may_be_ct and chosen.name not in (window.name, DISPLAY):
        first = min(index for index in waiting if files[index].units == "bare")
        raise InputError(
            f"{entries[first].path}: its values ({files[first].low:g} to {files[first].high:g}) "
            "are not in the Hounsfield units of CT, but those of other files are, so no single "
            "window fits the set. Save all files in the same units"
        )
    shadings: dict[int, Shading | None] = {i: (chosen, offset) for i, offset in offsets.items()}
    depths = {index: files[index].bits for index in waiting if files[index].bits}
    if len(set(depths.values())) > 1 and chosen.name != "custom":
        shadings |= {i: (Window("depth", 0, 2**bits - 1), 0) for i, bits in depths.items()}
    decode(shadings)
    is_as_told = chosen == wanted and not any(offsets.values())
    for index in waiting:
        files[index].shaded_with_others = not is_as_told
    return files, window or (None if chosen.name == DISPLAY else chosen)


def _decode(
    entry: FileEntry, side: int, request: ReadRequest, for_ct: Window, shading: Shading | None
) -> Decoded:
    stack = read(entry.path, request)
    if isinstance(stack, Skipped):
        return Decoded(skipped=stack.what)
    check_set(entry.path, len(stack.frames), side)
    decoded = _measured(entry, stack)
    if stack.units == "hounsfield":
        shading = for_ct, 0.0
    if stack.units != "display" and shading is None:
        return decoded
    masks, count = _masks(entry, stack, request), len(stack.frames)
    lined_up = bool(entry.layout) or stack.repeats > 1
    for index, frame in enumerate(stack.frames):
        flattened, aspect = False, stack.aspects[index] if stack.aspects else 1.0
        if shading:
            frame, flattened = shaded(frame, *shading, is_signal=stack.units == "signal")
        if frame.shape[-1] == 3 and (frame[..., :1] == frame).all():
            frame = frame[..., :1]
        position = float(index // stack.repeats) if lined_up else 0.0
        decoded.slices.append(
            Slice(
                entry,
                f"{entry.name} #{index + 1}" if count > 1 else entry.name,
                np.stack([_square(plane, side, aspect) for plane in frame.transpose(2, 0, 1)]),
                None if masks is None else _square(masks[index], side, aspect),
                fingerprint(str(frame.shape).encode() + frame.tobytes()),
                frame.shape[:2],
                stack.patients[index] if stack.patients else None,
                stack.series,
                stack.positions[index] if stack.positions else position,
                flattened,
                lined_up,
                stack.exam,
                request.keep(_in_proportion(frame, aspect)) if request.keep else None,
            )
        )
    return replace(decoded, extent=None)


def _measured(entry: FileEntry, stack: Stack) -> Decoded:
    """A file's range, without its slices."""
    frames, warning = stack.frames, stack.warning
    if stack.units == "display":
        low, high = min(map(np.min, frames)), max(map(np.max, frames))
        return Decoded(stack.units, float(low), float(high), warning=warning)
    series = stack.series or str(entry.path.parent if is_picture(entry.path) else entry.path)
    extent = extent_of(frames, series)
    if extent is None and not stack.exam:
        raise InputError(f"{entry.path}: it holds NaN or infinite values, and nothing else")
    if not stack.exam and any(f.dtype.kind == "f" and not np.isfinite(f).all() for f in frames):
        warning = "it holds NaN or infinite values, which are shown as black"
    extent = extent or Extent(series, 0, 0, 0, whole=True)  # A slice that is all padding.
    return Decoded(stack.units, extent.low, extent.high, [], warning, extent, stack.bits)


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
        raise InputError(
            f"{source}: its masks are {_shape(labels)} and the images of {entry.name} are "
            f"{_shape(stack.frames)} (count, height, width)"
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


def _square(plane: npt.NDArray[Any], side: int, aspect: float) -> npt.NDArray[Any]:
    """Fit into `side` x `side` on black, in true proportions. Labels (int32) are never blended."""
    extents = len(plane) * (aspect if abs(aspect - 1) > NEARLY_SQUARE else 1), plane.shape[1]
    height, width = (max(1, round(each * side / max(extents))) for each in extents)
    method = Image.Resampling.BICUBIC if plane.dtype == np.uint8 else Image.Resampling.NEAREST
    fitted = Image.fromarray(np.ascontiguousarray(plane)).resize((width, height), method)
    square = np.zeros((side, side), plane.dtype)
    top, left = (side - height) // 2, (side - width) // 2
    square[top : top + height, left : left + width] = fitted
    return square
