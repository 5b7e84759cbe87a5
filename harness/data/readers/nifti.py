"""NIfTI, through nibabel."""

from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..limits import check_file
from .stack import Stack


def read_nifti(path: Path, labels: bool) -> Stack:
    """Upright axial slices from feet to head, whatever the order of the file's axes."""
    import nibabel
    from numpy.lib.recfunctions import structured_to_unstructured

    volume: Any = nibabel.load(path)
    if any(extent > 1 for extent in volume.shape[3:]):
        raise InputError(f"its shape is {volume.shape}: save each volume in a file of its own")
    shape = (*volume.shape, 1)[:3]
    check_file(shape[0], shape[1], shape[2:])
    values = np.asanyarray(volume.dataobj).reshape(shape)
    orientation = nibabel.orientations.io_orientation(volume.affine)
    values = nibabel.orientations.apply_orientation(values, orientation)
    # The axes now run to the patient's right, front and head.
    values = values[::-1, ::-1].transpose(2, 1, 0)
    frames = (
        structured_to_unstructured(values)[..., :3] if values.dtype.names else values[..., None]
    )
    warning = None
    if not labels and _looks_like_labels(frames):
        warning = (
            "it looks like a label map, and was read as images. Name it in a manifest's mask column"
        )
    return Stack(frames, "display" if frames.dtype == np.uint8 else "bare", warning=warning)


def geometry(path: Path) -> tuple[int, ...]:
    """Equal for a volume and its label map, also if their axes are stored in other orders."""
    import nibabel

    volume: Any = nibabel.load(path)
    return tuple(sorted(volume.shape[:3]))


def _looks_like_labels(frames: Any) -> bool:
    middle = frames[len(frames) // 2]
    inside = middle[1:] != 0
    level = (middle[1:] == middle[:-1])[inside]
    return bool(inside.any() and middle.min() == 0 and level.mean() > 0.7)
