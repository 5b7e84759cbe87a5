"""From files to small 8-bit images, a few files at a time, so that the originals never pile up."""

import os
from collections import defaultdict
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
from ..contracts.window import BY_SCAN, DISPLAY
from ..errors import InputError
from .dataset import fingerprint
from .entry import FileEntry
from .grids import NEARLY_SQUARE, Grid
from .limits import check_set
from .readers import is_picture, read
from .readers.stack import Exam, Frames, ReadRequest, Skipped, Stack
from .shading import FLAT, Extent, common_window, extent_of, shaded, window_of_scan
from .window import NAMED

A = TypeVar("A")
B = TypeVar("B")
Shading = tuple[Window, float]
"""A window, and what to take off the values first."""
MOST_THREADS = 8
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


@dataclass
class Decoded:
    """A file's slices, or only its range while the window is undecided."""

    units: str = ""
    low: float = 0
    high: float = 0
    slices: list[Slice] = field(default_factory=list)
    warning: str | None = None
    extent: Extent | None = None
    series: str = ""
    """If it is one of several files of a scan."""
    is_volume: bool = False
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
    size: int | Grid,
    wanted: Window | None,
    progress: Progress,
    request: ReadRequest,
) -> tuple[list[Decoded], Window | None]:
    """Each file's slices, and the set's window, if any file needed one."""
    grid, is_custom = Grid.of(size), bool(wanted and wanted.name == "custom")
    asked = request._replace(own_window=not is_custom, unsliced=grid.of_volumes)
    for_ct = wanted if wanted and not wanted.by_scan else NAMED["lung"]
    files, count = [Decoded()] * len(entries), 0

    def decode(shadings: dict[int, Shading | None]) -> None:
        def one(index: int) -> Decoded:
            return _decode(entries[index], grid, asked, for_ct, shadings[index])

        nonlocal count
        for index, file in zip(shadings, in_parallel(one, [*shadings], progress), strict=True):
            count += len(file.slices) - len(files[index].slices)
            files[index] = file
            check_set(entries[0].path.parent, count, grid.shape)

    decode(dict.fromkeys(range(len(entries))))
    window = for_ct if any(file.units == "hounsfield" for file in files) else None
    # Values of no fixed unit are read twice: their window hangs on the range of them all.
    waiting = {index: file.extent for index, file in enumerate(files) if file.extent}
    may_be_ct = any(files[index].units == "bare" for index in waiting)
    chosen, offsets = common_window(waiting, window or wanted, may_be_ct) if waiting else (None, {})
    if window and chosen and may_be_ct and chosen.name not in (window.name, DISPLAY):
        first = min(index for index in waiting if files[index].units == "bare")
        raise InputError(
            f"{entries[first].path}: its values ({files[first].low:g} to {files[first].high:g}) "
            "are not in the Hounsfield units of CT, but those of other files are, so no single "
            "window fits the set. Save all files in the same units"
        )
    shadings: dict[int, Shading | None] = {i: (chosen, x) for i, x in offsets.items() if chosen}
    if any(each and each.by_scan for each in (chosen, wanted)):
        # Among such scans, a volume in 8 bits or from 0 to 1 is only on one more scale.
        own = [
            i for i, x in enumerate(files) if x.is_volume or (x.extent and chosen == NAMED[BY_SCAN])
        ]
        shadings |= _scan_by_scan(files, own)
        chosen = NAMED[BY_SCAN] if own else chosen
    decode(shadings)
    is_as_told = chosen == wanted and not any(offsets.values())
    for index in shadings:
        files[index].shaded_with_others = not is_as_told
    return files, window or (None if chosen is None or chosen.for_display else chosen)


def _scan_by_scan(files: Sequence[Decoded], indices: Sequence[int]) -> dict[int, Shading | None]:
    """The files of a series share a window. Any other file finds its own as it is decoded."""
    parts = defaultdict(list)
    for index in indices:
        parts[files[index].series].append(files[index].extent)
    windows = {series: window_of_scan(own) for series, own in parts.items()} | {"": NAMED[BY_SCAN]}
    return {index: (windows[files[index].series], 0) for index in indices}


def _decode(
    entry: FileEntry, grid: Grid, request: ReadRequest, for_ct: Window, shading: Shading | None
) -> Decoded:
    stack = entry.stack or read(entry.path, request)
    if isinstance(stack, Skipped):
        return Decoded(skipped=stack.what)
    if grid.of_volumes and not stack.is_volume:
        raise InputError(
            f"{entry.path}: whole volumes are compared, and this is no NIfTI, MHA or NRRD file. "
            "Convert it, or compare slices with volumes=False (--slices)"
        )
    check_set(entry.path, 1 if grid.of_volumes else len(stack.frames), grid.shape)
    decoded = _measured(entry, stack)
    if stack.units == "hounsfield":
        shading = for_ct, 0.0
    if stack.units != "display" and shading is None:
        return decoded
    if grid.of_volumes:
        slices = [_whole(entry, stack, grid, shading)]
    else:
        slices = list(_slices(entry, stack, grid, request, shading))
    return replace(decoded, slices=slices, extent=None)


def _whole(entry: FileEntry, stack: Stack, grid: Grid, shading: Shading | None) -> Slice:
    channels = [(each, False) for each in np.moveaxis(np.asarray(stack.frames), -1, 0)]
    if shading:
        channels = [shaded(x, *_own(shading, [x])) for x, _ in channels]
    voxels, flattened = zip(*channels, strict=True)
    pixels, mark = np.stack([*map(grid.volume, voxels)]), fingerprint(np.stack(voxels).tobytes())
    return Slice(
        entry, entry.name, pixels, None, mark, voxels[0].shape, None, "", 0, all(flattened)
    )


def _slices(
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


def _measured(entry: FileEntry, stack: Stack) -> Decoded:
    """A file's range, without its slices."""
    frames = stack.frames
    known = Decoded(stack.units, warning=stack.warning, is_volume=stack.is_volume)
    known.series = "" if stack.is_radiograph else stack.series
    if stack.units == "display":
        return replace(
            known, low=float(min(map(np.min, frames))), high=float(max(map(np.max, frames)))
        )
    series = stack.series or str(entry.path.parent if is_picture(entry.path) else entry.path)
    extent = extent_of(frames, series)
    if extent is None and not stack.exam:
        raise InputError(f"{entry.path}: it holds NaN or infinite values, and nothing else")
    if not stack.exam and any(f.dtype.kind == "f" and not np.isfinite(f).all() for f in frames):
        known.warning = "it holds NaN or infinite values, which are shown as black"
    extent = extent or Extent(series, 0, 0, 0, whole=True)  # A slice that is all padding.
    return replace(known, low=extent.low, high=extent.high, extent=extent)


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
