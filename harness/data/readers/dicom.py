"""DICOM, through pydicom."""

from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from ...errors import InputError
from ..limits import check_file
from . import dicom_kinds as kinds
from .dicom_values import RADIOGRAPHS, part, values_of
from .stack import Exam, ReadRequest, Skipped, Stack

# Where each body axis (left, back, head) should run on screen, if it lies in the image's plane.
SCREEN_SIGNS = np.array([1, 1, -1])


def read_dicom(path: Path, request: ReadRequest) -> Stack | Skipped:
    """The frames of an image, each upright by its own orientation."""
    import pydicom

    header = pydicom.dcmread(path, force=True, defer_size=2**20)
    choosy = not (request.labels or request.everything)
    if not kinds.has_pixels(header):
        return Skipped("DICOM reports, plans and spectra")
    if kinds.is_map(header) and not request.labels:
        return Skipped("segmentations and dose maps")
    if choosy and (other := kinds.other_picture(header)):
        return Skipped(other)
    stored = _stored(header, request)
    if choosy and kinds.is_page(header, stored[0]):
        return Skipped(kinds.SCREENS)
    values, units = values_of(stored, header, request)
    frames, aspects, positions = [], [], []
    for index, frame in enumerate(values):
        cosines = part(header, index, "PlaneOrientationSequence").get("ImageOrientationPatient")
        across, down = np.reshape(np.array(cosines or [1, 0, 0, 0, 1, 0], dtype=float), (2, 3))
        upright, aspect = _upright(frame, _aspect(header, index), across, down)
        frames.append(upright)
        aspects.append(aspect)
        positions.append(_position(header, index, np.cross(across, down)))
    return Stack(
        frames,
        units,
        patients=[str(header.get("PatientID") or "").strip()] * len(frames),
        series=str(header.get("SeriesInstanceUID") or ""),
        positions=positions,
        aspects=aspects,
        exam=_exam(header),
        is_radiograph=header.get("Modality") in RADIOGRAPHS,
    )


def _stored(header: Any, request: ReadRequest) -> npt.NDArray[Any]:
    """(frames, h, w, channels), with any palette looked up."""
    from pydicom.pixels.processing import apply_color_lut
    from pydicom.uid import ImplicitVRLittleEndian

    if "Rows" not in header or "Columns" not in header:
        raise InputError("its header does not say how large its image is")
    count = int(header.get("NumberOfFrames") or 1)
    check_file(header.Rows, header.Columns, [count])
    if "TransferSyntaxUID" not in header.file_meta:
        header.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    stored: npt.NDArray[Any] = header.pixel_array
    if header.PhotometricInterpretation == "PALETTE COLOR" and not request.labels:
        stored = apply_color_lut(stored, header)
        stored = (stored >> 8 if stored.max() > 255 else stored).astype(np.uint8)
    return stored.reshape(count, header.Rows, header.Columns, -1)


def _upright(
    frame: npt.NDArray[Any], aspect: float, across: npt.NDArray[Any], down: npt.NDArray[Any]
) -> tuple[npt.NDArray[Any], float]:
    """As a radiologist views it: for an axial slice, the front up and the patient's left right."""
    if np.abs(across).argmax() > np.abs(down).argmax():
        frame, aspect, across, down = frame.swapaxes(0, 1), 1 / aspect, down, across
    steps = [
        1 if (SCREEN_SIGNS * axis)[np.abs(axis).argmax()] > 0 else -1 for axis in (down, across)
    ]
    return frame[:: steps[0], :: steps[1]], aspect


def _aspect(header: Any, frame: int) -> float:
    """Each of these gives a pixel's height first, and then its width."""
    measures = part(header, frame, "PixelMeasuresSequence")
    others = (header.get(name) for name in ("ImagerPixelSpacing", "PixelAspectRatio"))
    for pair in (measures.get("PixelSpacing"), *others):
        sizes = [float(each or 0) for each in np.ravel(pair)]
        if len(sizes) == 2 and min(sizes) > 0:
            return sizes[0] / sizes[1]
    return 1.0


def _position(header: Any, frame: int, normal: npt.NDArray[Any]) -> float:
    if corner := part(header, frame, "PlanePositionSequence").get("ImagePositionPatient"):
        return float(
            np.array(corner, dtype=float) @ normal * np.sign(normal[np.abs(normal).argmax()])
        )
    for name in ("SliceLocation", "InstanceNumber"):
        if header.get(name) not in (None, ""):
            return float(header.get(name))
    return 0.0


def _exam(header: Any) -> Exam:
    def text(name: str) -> str:
        return str(header.get(name) or "").strip()

    began = text("AcquisitionDateTime")[:14]
    if not began and text("AcquisitionTime"):
        began = text("AcquisitionDate") + text("AcquisitionTime")[:6]
    # Where the time was removed or set to midnight, series that line up are taken for one.
    space = text("FrameOfReferenceUID")
    moment = began if began[-6:].strip("0") else space and f"{space} {text('AcquisitionNumber')}"
    study = text("StudyInstanceUID")
    shared = [text("AcquisitionUID"), text("IrradiationEventUID")]
    shared.append(study and moment and f"{study} {text('Modality')} {moment}")
    return Exam(text("IssuerOfPatientID"), text("PatientBirthDate"), tuple(filter(None, shared)))
