"""Telling a DICOM file that shows anatomy from the other things that an archive holds."""

import re
from typing import Any

import numpy as np
import numpy.typing as npt

from ...errors import InputError

PIXEL_DATA = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
SCREENS = "dose screens, protocol pages and scanned documents"
SCREEN_TYPES = re.compile(r"SCREEN|DOSE[ _]?(INFO|REPORT|RECORD)|PROTOCOL|\bPROT\b|REPORT")
SCREEN_SERIES = re.compile(
    r"(?i)dose[ _]?(report|info|record|summary)|patient protocol|screen[ _]?(save|shot|capture)"
)
SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"


def has_pixels(header: Any) -> bool:
    """False for reports, plans, spectra and the like. An image without pixels is damaged."""
    if any(name in header for name in PIXEL_DATA):
        return True
    kind = _sop_class(header)
    if not kind or "Image" in kind.name or ("Rows" in header and kind.is_private):
        raise InputError("it has no pixel data, and may have been cut short")
    return False


def is_map(header: Any) -> bool:
    return header.get("Modality") in ("SEG", "RTDOSE")


def other_picture(header: Any) -> str | None:
    """What a picture is, if its header says that it is no slice or radiograph."""
    stated = header.get("ImageType") or ()
    types = " ".join([stated] if isinstance(stated, str) else stated).upper()
    if "LOCALIZER" in types:
        return "scouts"
    named = SCREEN_SERIES.search(str(header.get("SeriesDescription") or ""))
    scanned = header.get("ConversionType") == "SD" or header.get("Modality") == "DOC"
    return SCREENS if SCREEN_TYPES.search(types) or named or scanned else None


def is_page(header: Any, frame: npt.NDArray[Any]) -> bool:
    """Whether a capture is text on a plain ground. Radiographs are often saved as captures too."""
    if not _sop_class(header).startswith(SECONDARY_CAPTURE):
        return False
    shades, counts = np.unique(frame.mean(-1), return_counts=True)
    if len(shades) < 2:
        return False
    ink, ground = counts.argsort()[-2:]
    plain = counts[ground] > 0.7 * counts.sum()
    even = counts[ink] > 0.25 * (counts.sum() - counts[ground])
    # The empty glass around a piece of tissue is plain too, and its next shade is much the same.
    stark = abs(shades[ink] - shades[ground]) > max(64, np.ptp(shades) / 2)
    return bool(plain and even and stark)


def _sop_class(header: Any) -> Any:
    from pydicom.uid import UID

    return UID(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID", ""))
