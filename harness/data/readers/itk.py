"""MetaImage (.mha, .mhd) and NRRD (.nrrd, .nhdr), through SimpleITK."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..limits import check_file, check_length
from .stack import ReadRequest, Stack
from .volumes import sliced

HEADER_BYTES = 2**16
DATA_FILE = re.compile(rb"(?im)^(?:ElementDataFile[ \t]*=|data ?file:)[ \t]*(.*?)[ \t\r]*$")


def read_itk(path: Path, request: ReadRequest) -> Stack:
    """As NIfTI is read. Three components of 8 bits are colour, and any others are volumes."""
    import SimpleITK

    pixels = data_file(path) or path
    reader = _opened(path)
    size, components = (*reader.GetSize(), 1)[:4], reader.GetNumberOfComponents()
    check_file(size[0], size[1], [*size[2:], components])
    bits = re.search(r"\d+", SimpleITK.GetPixelIDValueAsString(reader.GetPixelID()))
    length = math.prod([*size, components]) * (int(bits[0]) // 8 if bits else 1)
    check_length(length, pixels.stat().st_size, is_compressed=True)
    try:
        image = reader.Execute()
    except RuntimeError as error:
        raise InputError("its pixels cannot be read, and may have been cut short") from error
    dimensions = image.GetDimension()
    values = SimpleITK.GetArrayFromImage(image).reshape(-1, *size[2::-1], components)
    values = values.transpose(3, 2, 1, 0, 4)
    if not (components == 3 and values.dtype == np.uint8):
        values = values.reshape(*values.shape[:3], -1, 1)
    directions = np.reshape(image.GetDirection(), (dimensions, -1)) * image.GetSpacing()
    affine, own = np.eye(4), min(3, dimensions)
    affine[:own, :own] = directions[:own, :own]
    return sliced(values, np.diag([-1, -1, 1, 1]) @ affine, request)  # ITK's axes are LPS.


def geometry(path: Path) -> tuple[int, ...]:
    """As `nifti.geometry`."""
    return tuple(sorted((*_opened(path).GetSize(), 1)[:3]))


def data_file(path: Path) -> Path | None:
    """The file that holds a header's pixels, if that is another. It must lie beside the header."""
    with path.open("rb") as file:
        found = DATA_FILE.search(file.read(HEADER_BYTES))
    name = found[1].decode(errors="surrogateescape") if found else "LOCAL"
    if name.upper() == "LOCAL":
        return None
    if Path(name).parent != Path() or not path.with_name(name).is_file():
        raise InputError(f"its pixels must be in one file beside it, and it names {name!r}")
    return path.with_name(name)


def _opened(path: Path) -> Any:
    import SimpleITK

    reader: Any = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO" if path.suffix.lower() in (".mha", ".mhd") else "NrrdImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        raise InputError("its header is not that of a MetaImage or NRRD file") from error
    return reader
