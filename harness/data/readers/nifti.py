"""NIfTI and Analyze, through nibabel."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..limits import check_file, check_length
from .stack import ReadRequest, Stack
from .volumes import sliced

ANALYZE = ".hdr"


def read_nifti(path: Path, request: ReadRequest) -> Stack:
    """Upright slices in the plane of acquisition, whatever the order of the file's axes."""
    from numpy.lib.recfunctions import structured_to_unstructured

    volume = _opened(path)
    shape = (*volume.shape, 1, 1)[:3]
    check_file(shape[0], shape[1], [shape[2], *volume.shape[3:]])
    length = math.prod(volume.shape) * volume.get_data_dtype().itemsize
    voxels = data_file(path) or path
    check_length(length, voxels.stat().st_size, voxels.suffix.lower() == ".gz")
    values = np.asanyarray(volume.dataobj).reshape(*shape, -1)
    if values.dtype.kind == "c":
        raise InputError("it holds complex numbers. Save their magnitude")
    values = (
        structured_to_unstructured(values)[..., :3] if values.dtype.names else values[..., None]
    )
    return sliced(values, volume.affine, request)


def geometry(path: Path) -> tuple[int, ...]:
    """Equal for a volume and its label map, also if their axes are stored in other orders."""
    return tuple(sorted((*_opened(path).shape, 1, 1)[:3]))


def data_file(path: Path) -> Path | None:
    """The .img that holds the voxels of a header of Analyze."""
    if path.suffix.lower() != ANALYZE:
        return None
    voxels = path.with_suffix(".img" if path.suffix.islower() else ".IMG")
    return voxels if voxels.is_file() else None


def _opened(path: Path) -> Any:
    import nibabel

    volume = nibabel.load(path)
    if not hasattr(volume, "affine"):
        raise InputError("it holds data on a surface (CIFTI), and no volume")
    return volume
