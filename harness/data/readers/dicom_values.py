"""From a DICOM file's stored numbers to what they mean, by the chain of PS3.3 C.11."""

from typing import Any

import numpy as np
import numpy.typing as npt

from .stack import ReadRequest, Units

RADIOGRAPHS = ("CR", "DX", "IO", "MG", "PX", "RF", "RG", "RTIMAGE", "XA")
SIGNALS = ("MR", "NM", "PT", "US", *RADIOGRAPHS)
AIR = -1000

Values = npt.NDArray[Any]


def part(header: Any, frame: int, sequence: str) -> Any:
    """Where a frame's values of one kind stand: with the frame, with all frames, or at the top."""
    own = header.get("PerFrameFunctionalGroupsSequence") or []
    for group in [*own[frame : frame + 1], *(header.get("SharedFunctionalGroupsSequence") or [])]:
        if group.get(sequence):
            return group.get(sequence)[0]
    return header


def values_of(stored: Values, header: Any, request: ReadRequest) -> tuple[Values, Units]:
    """`stored` is (frames, h, w, channels). Padding comes back as NaN, or as black."""
    if request.labels or stored.shape[-1] > 1:
        return stored, "display" if stored.dtype == np.uint8 else "bare"
    modality, padding = header.get("Modality"), _padding(stored, header)
    if modality in RADIOGRAPHS and request.own_window and _has_window(header):
        return np.where(padding, np.uint8(0), _as_shown(stored, header)), "display"
    frames = _rescaled(stored, header)
    if _is_inverted(header):
        stored = (-1 if header.PixelRepresentation else 2**header.BitsStored - 1) - stored
        # In CT the rescale may already give true units, with the inversion only a wish for display.
        readings = [_rescaled(stored, header), *([frames] if modality == "CT" else [])]
        frames = max(readings, key=lambda hu: ((hu > -1100) & (hu < 300)).sum())
    if stored.dtype == np.uint8 and np.array_equal(frames, stored):
        return np.where(padding, np.uint8(0), stored), "display"
    # CT with no rescale is in units that only its maker knows.
    if modality == "CT" and _has_rescale(header):
        # Scanners often pad with the value of air, which then stands in the lungs too.
        return np.where(padding & (frames > AIR), np.float32("nan"), frames), "hounsfield"
    frames = np.where(padding, np.float32("nan"), frames)
    return frames, "signal" if modality in SIGNALS else "bare"


def _rescaled(stored: Values, header: Any) -> Values:
    from pydicom.pixels.processing import apply_modality_lut

    parts = (part(header, i, "PixelValueTransformationSequence") for i in range(len(stored)))
    values = (apply_modality_lut(*pair) for pair in zip(stored, parts, strict=True))
    return np.stack([each.astype(np.float32) for each in values])


def _as_shown(stored: Values, header: Any) -> npt.NDArray[np.uint8]:
    """The modality LUT, the VOI LUT or the first window, and then the presentation."""
    from pydicom.pixels.processing import apply_voi, apply_windowing

    values = _rescaled(stored, header)
    if tables := header.get("VOILUTSequence"):
        entries, first, bits = tables[0].LUTDescriptor
        # pydicom counts in the table's own type, so values past its end would wrap around.
        within = np.rint(values).clip(first, first + (entries or 2**16) - 1).astype(np.int64)
        shown, (black, white) = apply_voi(within, header), (0, 2**bits - 1)
    else:
        with np.errstate(over="ignore"):
            shown = apply_windowing(values, header)
            black, white = apply_windowing(np.array([-1e30, 1e30]), header)
    shades = (shown - black) / (white - black)
    shades = 1 - shades if _is_inverted(header) else shades
    return np.asarray(np.rint(255 * shades).clip(0, 255), dtype=np.uint8)


def _is_inverted(header: Any) -> bool:
    """MONOCHROME1 and the presentation shape INVERSE go together, and mean one inversion."""
    inverse = header.get("PresentationLUTShape") == "INVERSE"
    return bool(inverse or header.PhotometricInterpretation == "MONOCHROME1")


def _padding(stored: Values, header: Any) -> npt.NDArray[np.bool_]:
    """Padding is given in stored values, before any LUT (C.7.5.1.1.2)."""
    ends = [header.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if not isinstance(ends[0], int) or stored.dtype.kind == "f":
        return np.zeros(stored.shape, bool)
    # Writers mix up US and SS, so that -2000 stands as 63536.
    ends = np.array([each for each in ends if isinstance(each, int)]).astype(stored.dtype).tolist()
    return np.asarray((stored >= min(ends)) & (stored <= max(ends)))


def _has_window(header: Any) -> bool:
    widths = np.ravel(header.get("WindowWidth") or 0)
    sound = header.get("WindowCenter") is not None and widths[0] >= 1
    return bool(header.get("VOILUTSequence") or sound)


def _has_rescale(header: Any) -> bool:
    own = part(header, 0, "PixelValueTransformationSequence")
    return "RescaleIntercept" in own or "ModalityLUTSequence" in own
