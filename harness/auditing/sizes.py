"""The side at which an audit compares whole images. It is smaller for a very large set."""

import re
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor

from ..cache.digests import walk
from ..data.readers import ALL_ENDINGS
from ..data.tables import TABLES
from ..toolkit.resizing import at_most

SIDES = 128, 64, 48, 32
MOST_VALUES = 360_000_000
"""Of all real and synthetic images together. The attacks need about ten bytes for each."""


def side_for(planes: int) -> int:
    """`planes` is the count of images, times their channels."""
    return next((side for side in SIDES if planes * side**2 <= MOST_VALUES), SIDES[-1])


def files_in(paths: Iterable[Path]) -> int:
    """About how many files of images these folders and manifests hold, before any is opened."""
    count = 0
    for path in set(paths):
        if path.is_dir():
            count += sum(_may_be_an_image(at / name) for at, names in walk(path) for name in names)
        elif path.is_file() and path.suffix.lower() in (*TABLES, ".jsonl"):
            count += path.read_bytes().count(b"\n")
    return count


def _may_be_an_image(file: Path) -> bool:
    """DICOM files may have no ending, or a number for one."""
    is_named = file.name.lower().endswith(ALL_ENDINGS) or not re.search("[a-zA-Z]", file.suffix)
    return is_named and file.is_file() and file.stat().st_size > 0


def reduced(pixels: Tensor, side: int) -> Tensor:
    """8-bit images at no more than `side`."""
    if pixels.shape[-1] <= side:
        return pixels
    return torch.cat([at_most(each.float(), side).round().byte() for each in pixels.split(256)])
