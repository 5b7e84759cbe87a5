"""DICOM, through pydicom."""

from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from ...errors import InputError
from ..limits import check_file
from .stack import Stack

PIXEL_DATA = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
# Where each body axis (left, back, head) should run on screen, if it lies in the image's plane.
SCREEN_SIGNS = np.array([1, 1, -1])


def read_dicom(path: Path, labels: bool) -> Stack | None:
    """The frames of an image. None for reports, plans, scouts and the like."""
    import pydicom
    from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
    from pydicom.uid import UID, ImplicitVRLittleEndian

    header = pydicom.dcmread(path, force=True, defer_size=2**20)
    kind = UID(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID", ""))
    if not any(name in header for name in PIXEL_DATA):
        if "Rows" in header or not kind or "Image" in kind.name:
            raise InputError("it has no pixel data, and may have been cut short")
        return None
    not_anatomy = header.get("Modality") in ("SEG", "RTDOSE")
    if not labels and (not_anatomy or "LOCALIZER" in (header.get("ImageType") or ())):
        return None
    count = int(header.get("NumberOfFrames") or 1)
    check_file(header.Rows, header.Columns, [count])
    if "TransferSyntaxUID" not in header.file_meta:
        header.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    stored = header.pixel_array
    if header.PhotometricInterpretation == "PALETTE COLOR" and not labels:
        stored = apply_color_lut(stored, header)
        stored = (stored >> 8 if stored.max() > 255 else stored).astype(np.uint8)
    stored = stored.reshape(count, header.Rows, header.Columns, -1)

    def rescaled(frames: npt.NDArray[Any]) -> npt.NDArray[Any]:
        if labels or frames.shape[-1] > 1:
            return frames
        parts = (_part(header, i, "PixelValueTransformationSequence") for i in range(count))
        values = (apply_modality_lut(*pair) for pair in zip(frames, parts, strict=True))
        return np.stack([each.astype(np.float32) for each in values])

    frames = rescaled(stored)
    is_ct = header.get("Modality") == "CT"
    if header.PhotometricInterpretation == "MONOCHROME1" and not labels:
        stored = (-1 if header.PixelRepresentation else 2**header.BitsStored - 1) - stored
        # In CT the rescale may already give true units, with the inversion only a wish for display.
        readings = [rescaled(stored), frames] if is_ct else [rescaled(stored)]
        frames = max(readings, key=lambda hu: ((hu > -1100) & (hu < 300)).sum())
    if stored.dtype == np.uint8 and np.array_equal(frames, stored):
        frames, units = stored, "display"
    else:
        # CT with no rescale and no negative value is in units that only its maker knows.
        units = "hounsfield" if is_ct and _has_rescale(header) else "bare"

    cosines = _part(header, 0, "PlaneOrientationSequence").get("ImageOrientationPatient")
    across, down = np.reshape(np.array(cosines or [1, 0, 0, 0, 1, 0], dtype=float), (2, 3))
    return Stack(
        _upright(frames, across, down),
        units,  # type: ignore[arg-type]
        patients=[str(header.get("PatientID") or "").strip()] * count,
        series=str(header.get("SeriesInstanceUID") or ""),
        positions=[_position(header, i, np.cross(across, down)) for i in range(count)],
    )


def _part(header: Any, frame: int, sequence: str) -> Any:
    """Where a frame's values of one kind stand: with the frame, with all frames, or at the top."""
    own = header.get("PerFrameFunctionalGroupsSequence") or []
    for group in [*own[frame : frame + 1], *(header.get("SharedFunctionalGroupsSequence") or [])]:
        if group.get(sequence):
            return group.get(sequence)[0]
    return header


def _has_rescale(header: Any) -> bool:
    part = _part(header, 0, "PixelValueTransformationSequence")
    return "RescaleIntercept" in part or "ModalityLUTSequence" in part


def _upright(
    frames: npt.NDArray[Any], across: npt.NDArray[Any], down: npt.NDArray[Any]
) -> npt.NDArray[Any]:
    """As a radiologist views them: for axial slices, the front up and the patient's left right."""
    if np.abs(across).argmax() > np.abs(down).argmax():
        frames, across, down = frames.swapaxes(1, 2), down, across
    steps = [
        1 if (SCREEN_SIGNS * axis)[np.abs(axis).argmax()] > 0 else -1 for axis in (down, across)
    ]
    return frames[:, :: steps[0], :: steps[1]]


def _position(header: Any, frame: int, normal: npt.NDArray[Any]) -> float:
    part = _part(header, frame, "PlanePositionSequence")
    if corner := part.get("ImagePositionPatient"):
        return float(
            np.array(corner, dtype=float) @ normal * np.sign(normal[np.abs(normal).argmax()])
        )
    for name in ("SliceLocation", "InstanceNumber"):
        if header.get(name) not in (None, ""):
            return float(header.get(name))
    return 0.0
