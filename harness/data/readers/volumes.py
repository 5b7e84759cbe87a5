"""Cutting a volume into upright slices, whichever format it came in."""

from typing import Any

import numpy as np
import numpy.typing as npt

from .stack import ReadRequest, Stack, Units

THICK = 1.5
"""Slices that are so much further apart than their pixels were acquired as slices."""
FEW = 3


def sliced(values: npt.NDArray[Any], affine: npt.NDArray[Any], request: ReadRequest) -> Stack:
    """`values` are (i, j, k, volumes, channels), and `affine` maps i, j, k to RAS millimetres."""
    from nibabel import orientations

    orientation = orientations.io_orientation(affine)
    values = orientations.apply_orientation(values, orientation)
    units: Units = "display" if values.dtype == np.uint8 else "bare"
    if request.unsliced:
        return Stack(values.reshape(*values.shape[:3], -1), units, is_volume=True)
    spacings = np.empty(3)
    spacings[orientation[:, 0].astype(int)] = np.linalg.norm(affine[:3, :3], axis=0)
    # The axes now run to the patient's left, back and head, as DICOM's do.
    values, through = values[::-1, ::-1], _across_the_slices(values.shape[:3], spacings)
    across, down = (axis for axis in range(3) if axis != through)
    values = values.transpose(through, 3, down, across, 4)
    values = values[:, :, ::-1] if down == 2 else values  # The head is at the top.
    frames = values.reshape(-1, *values.shape[2:])
    warning = None
    if not request.labels and _looks_like_labels(frames):
        warning = (
            "it looks like a mask (label map), but was read as images. If it is a mask, name it in "
            "a manifest's column `mask`"
        )
    return Stack(
        frames,
        units,
        warning=warning,
        aspects=[spacings[down] / spacings[across]] * len(frames),
        repeats=values.shape[1],
        is_volume=True,
    )


def _across_the_slices(shape: tuple[int, ...], spacings: npt.NDArray[Any]) -> int:
    """The axis that was acquired slice by slice. If none stands out, the slices are axial."""
    fewest, widest = int(np.argmin(shape)), int(spacings.argmax())
    if shape[fewest] == 1:
        return 2 if shape[2] == 1 else fewest
    if spacings[widest] >= THICK * np.sort(spacings)[1]:
        return widest
    # A generator's volumes often have no spacing of their own.
    unspaced = np.allclose(spacings, 1)
    return fewest if unspaced and FEW * shape[fewest] <= sorted(shape)[1] else 2


def _looks_like_labels(frames: Any) -> bool:
    middle = frames[len(frames) // 2]
    inside = middle[1:] != 0
    level = (middle[1:] == middle[:-1])[inside]
    return bool(inside.any() and middle.min() == 0 and level.mean() > 0.7)
