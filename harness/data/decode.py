"""From files to small 8-bit images, a few files at a time, so that the originals never pile up."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from ..contracts import Window
from ..contracts.context import Progress
from ..contracts.window import BY_SCAN, DISPLAY
from ..errors import InputError
from .entry import FileEntry
from .grids import Grid
from .limits import check_set
from .readers import is_picture, read
from .readers.stack import ReadRequest, Skipped, Stack
from .shading import Extent, common_window, extent_of, window_of_scan
from .slices import Shading, Slice, slices_of, whole_volume
from .window import NAMED

A = TypeVar("A")
B = TypeVar("B")
MOST_THREADS = 8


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
        slices = [whole_volume(entry, stack, grid, shading)]
    else:
        slices = list(slices_of(entry, stack, grid, request, shading))
    return replace(decoded, slices=slices, extent=None)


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
