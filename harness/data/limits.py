"""What is too large to load. All are checked from counts and headers, before any decoding."""

import math
import zipfile
from collections.abc import Sequence

from ..errors import InputError

MOST_PIXELS = 8192**2
"""In one image. A mammogram has under half as many."""
MOST_VALUES = 2**32
"""In one file."""
MOST_IMAGES = 1_000_000
MOST_BYTES = 2**34
"""Of a set after resizing, at one byte a pixel."""
MOST_INFLATION = 1032
"""Deflate, the method of gzip and zip, packs no more bytes than this into one."""


def check_file(height: int, width: int, others: Sequence[int] = ()) -> None:
    """Refuse a file whose header promises too much, or nothing."""
    values = math.prod([height, width, *others])
    if height * width > MOST_PIXELS:
        raise InputError(
            f"{width} x {height} pixels is past the limit of {MOST_PIXELS:,} pixels in one image"
        )
    if values > MOST_VALUES or max(others, default=1) > MOST_IMAGES:
        raise InputError(
            f"it is past the limit of {MOST_VALUES:,} values or {MOST_IMAGES:,} images in one file"
        )
    if not values:
        raise InputError("it holds no pixels")


def check_set(source: object, images: int, shape: Sequence[int] = ()) -> None:
    """Refuse a set that would not fit in memory."""
    if images > MOST_IMAGES:
        raise InputError(f"{source}: past the limit of {MOST_IMAGES:,} images in one set")
    if images * math.prod(shape) > MOST_BYTES:
        raise InputError(
            f"{source}: {images:,} images of {max(shape)} px are past the limit of "
            f"{MOST_BYTES // 2**30} GiB for one set. Use a smaller size"
        )


def check_length(promised: int, stored: int, is_compressed: bool) -> None:
    """Refuse a file whose header promises more bytes than it can hold, before room is made."""
    if promised > stored * (MOST_INFLATION if is_compressed else 1):
        raise InputError(
            f"its header promises {promised:,} bytes of pixels, and it has only {stored:,} bytes. "
            "It may have been cut short"
        )


def check_members(archive: zipfile.ZipFile) -> None:
    """Refuse a zip of arrays whose list promises too much."""
    for member in archive.infolist():
        check_length(member.file_size, member.compress_size, is_compressed=True)
    if sum(each.file_size for each in archive.infolist()) > MOST_BYTES:
        raise InputError(f"its arrays are past the limit of {MOST_BYTES // 2**30} GiB")
