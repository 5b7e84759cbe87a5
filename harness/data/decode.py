"""From files to small 8-bit images, a few files at a time, so that the originals never pile up."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
from PIL import Image

from ..contracts import Window
from ..errors import InputError
from .dataset import fingerprint
from .limits import check_set
from .manifest import Entry
from .readers import read
from .readers.stack import Stack
from .window import DISPLAY, LEAST_UNSIGNED, NAMED, UNSIGNED_OFFSET, for_bare_values, is_unsigned_ct

A = TypeVar("A")
B = TypeVar("B")
Progress = Callable[[int, int], None]
MOST_THREADS = 8
FLAT = 2
"""Shades between an image's darkest and lightest pixel."""


@dataclass(frozen=True, slots=True)
class Slice:
    """One image, resized."""

    entry: Entry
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


@dataclass
class Decoded:
    """A file's slices, or only its range while the window is undecided."""

    units: str = ""
    low: float = 0
    high: float = 0
    slices: list[Slice] = field(default_factory=list)
    warning: str | None = None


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
    entries: Sequence[Entry], side: int, wanted: Window | None, progress: Progress
) -> tuple[list[Decoded], Window | None]:
    """Each file's slices, and the one window that was applied, if any file needed it."""
    for_ct = wanted if wanted and wanted.name != "range" else NAMED["lung"]
    files, count = [], 0
    for file in in_parallel(lambda entry: _decode(entry, side, for_ct, None), entries, progress):
        files.append(file)
        count += len(file.slices)
        check_set(entries[0].path.parent, count, side)
    window = for_ct if any(file.units == "hounsfield" for file in files) else None

    # Values of no stated unit are read twice: their window hangs on the range of them all.
    bare = [index for index, file in enumerate(files) if file.units == "bare"]
    if bare:
        offsets = _offsets({index: files[index] for index in bare})
        low = min(files[i].low - offsets[i] for i in bare)
        high = max(files[i].high - offsets[i] for i in bare)
        chosen, common = for_bare_values(low, high, window or wanted)
        if window and chosen.name not in (window.name, DISPLAY):
            raise InputError(
                f"{entries[bare[0]].path}: its values ({low:g} to {high:g}) are not in Hounsfield "
                "units, as other files' are, so no one window fits the set"
            )
        again = in_parallel(
            lambda i: _decode(entries[i], side, for_ct, (chosen, common + offsets[i])),
            bare,
            progress,
        )
        for index, file in zip(bare, again, strict=True):
            files[index] = file
            count += len(file.slices)
            check_set(entries[0].path.parent, count, side)
        window = window or (None if chosen.name == DISPLAY else chosen)
    return files, window


def _offsets(files: Mapping[int, Decoded]) -> dict[int, int]:
    """What to take off each file's values where some, and not all, are HU + 32768."""
    raised = [file for file in files.values() if file.low >= LEAST_UNSIGNED]
    mixed = 0 < len(raised) < len(files) and is_unsigned_ct(
        min(file.low for file in raised), max(file.high for file in raised)
    )
    return {i: UNSIGNED_OFFSET * (mixed and f.low >= LEAST_UNSIGNED) for i, f in files.items()}


def _decode(entry: Entry, side: int, for_ct: Window, bare: tuple[Window, float] | None) -> Decoded:
    stack = read(entry.path)
    if stack is None:
        return Decoded()
    check_set(entry.path, len(stack.frames), side)
    low, high = float(stack.frames.min()), float(stack.frames.max())
    if not np.isfinite([low, high]).all():
        raise InputError(f"{entry.path}: it holds NaN or infinite values")
    decoded = Decoded(stack.units, low, high, warning=stack.warning)
    shading = (for_ct, 0.0) if stack.units == "hounsfield" else bare
    if stack.units == "bare" and bare is None:
        return decoded
    masks = _masks(entry, stack)
    for index, frame in enumerate(stack.frames):
        flattened = False
        if shading and stack.units != "display":
            varied, frame = frame.min() < frame.max(), shading[0].apply(frame, shading[1])
            flattened = bool(varied and np.ptp(frame) <= FLAT)
        if frame.shape[-1] == 3 and (frame[..., :1] == frame).all():
            frame = frame[..., :1]
        decoded.slices.append(
            Slice(
                entry,
                f"{entry.name} #{index + 1}" if len(stack.frames) > 1 else entry.name,
                np.stack([_square(plane, side) for plane in frame.transpose(2, 0, 1)]),
                None if masks is None else _square(masks[index].astype(np.int32), side),
                fingerprint(str(frame.shape).encode() + frame.tobytes()),
                frame.shape[:2],
                stack.patients[index] if stack.patients else None,
                stack.series,
                stack.positions[index] if stack.positions else 0.0,
                flattened,
            )
        )
    return decoded


def _masks(entry: Entry, stack: Stack) -> npt.NDArray[Any] | None:
    source = entry.mask or entry.path
    if entry.mask is None:
        labels = stack.masks
    elif found := read(entry.mask, labels=True):
        labels = found.frames
    else:
        raise InputError(f"{source}: it holds no label map")
    if labels is None:
        return None
    if labels.shape[:3] != stack.frames.shape[:3]:
        raise InputError(
            f"{source}: its masks are {labels.shape[:3]} and the images of {entry.name} are "
            f"{stack.frames.shape[:3]} (count, height, width)"
        )
    if labels.dtype.kind == "f" and not np.allclose(labels, np.rint(labels), atol=1e-3):
        raise InputError(f"{source}: a mask holds whole numbers, and this has fractions")
    if labels.shape[-1] == 3 and not (labels[..., :1] == labels).all():
        return np.asarray(labels @ np.array([1 << 16, 1 << 8, 1]))
    return np.rint(labels[..., 0]) if labels.dtype.kind == "f" else labels[..., 0]


def _square(plane: npt.NDArray[Any], side: int) -> npt.NDArray[Any]:
    """Fit into `side` x `side`, undistorted, on black. Labels (int32) are picked, never blended."""
    height, width = (max(1, round(each * side / max(plane.shape))) for each in plane.shape)
    method = Image.Resampling.BICUBIC if plane.dtype == np.uint8 else Image.Resampling.NEAREST
    fitted = Image.fromarray(np.ascontiguousarray(plane)).resize((width, height), method)
    square = np.zeros((side, side), plane.dtype)
    top, left = (side - height) // 2, (side - width) // 2
    square[top : top + height, left : left + width] = fitted
    return square
