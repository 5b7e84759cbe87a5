"""PNG, JPEG, TIFF and their kin: the picture that a viewer shows, at its own depth."""

from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageOps, ImageSequence

from ..limits import check_file
from .stack import ReadRequest, Stack

# Pillow would otherwise go by content, and hands some formats to outside programs.
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "JPEG2000", "PPM")
BITS_PER_SAMPLE, PHOTOMETRIC, WHITE_IS_ZERO = 258, 262, 0


def read_picture(path: Path, request: ReadRequest) -> Stack:
    """Every page of a TIFF, or the one picture. For labels, a palette's indices are kept."""
    with Image.open(path, formats=FORMATS) as file:
        paged = file.format == "TIFF"
        check_file(file.height, file.width, [getattr(file, "n_frames", 1) if paged else 1])
        pages = ImageSequence.Iterator(file) if paged else [file]
        frames = np.stack([_values(page, path, request.labels) for page in pages])
    return Stack(frames, "display" if frames.dtype == np.uint8 else "bare")


def over_black(values: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """Grey or colour, with any alpha channel applied. Channels come last."""
    if values.shape[-1] not in (2, 4):
        return values
    opaque = np.iinfo(values.dtype).max if values.dtype.kind == "u" else values[..., -1].max() or 1
    shown = values[..., :-1] * (values[..., -1:] / opaque)
    return np.asarray(np.rint(shown) if values.dtype.kind == "u" else shown, dtype=values.dtype)


def _values(page: Image.Image, path: Path, labels: bool) -> npt.NDArray[Any]:
    check_file(page.height, page.width)
    tags = getattr(page, "tag_v2", {})
    if len(page.getbands()) > 1 and _deeper_than_8_bits(page, tags):
        # Pillow keeps only the top 8 bits of colour, which leaves 12-bit data nearly black.
        import imagecodecs

        content = path.read_bytes()
        deep = (
            imagecodecs.tiff_decode(content, page.tell())
            if tags
            else imagecodecs.png_decode(content)
        )
        return over_black(deep if deep.shape[-1] <= 4 else np.moveaxis(deep, 0, -1))
    page = ImageOps.exif_transpose(page)
    if page.mode.startswith(("I", "F")):
        values = np.asarray(page)[..., None]
        return ~values if tags.get(PHOTOMETRIC) == WHITE_IS_ZERO and page.mode != "F" else values
    if page.mode == "L" or (labels and page.mode == "P"):
        return np.asarray(page)[..., None]
    return over_black(np.asarray(page.convert("RGBA" if page.has_transparency_data else "RGB")))


def _deeper_than_8_bits(page: Any, tags: Any) -> bool:
    if tags:
        return bool(np.max(tags.get(BITS_PER_SAMPLE, 8)) > 8)
    return page.format == "PNG" and ";16" in str(page.tile[0][3])
