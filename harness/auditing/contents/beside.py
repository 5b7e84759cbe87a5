"""What a file of images holds beside the images that the loader reads from it."""

import gzip
import math
import re
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import ExifTags, Image, ImageSequence

from ...data.limits import check_file, check_members
from ...data.readers import files_of
from ...data.readers.arrays import has_weights, plain_array
from ...data.readers.containers import opener_for
from ...data.readers.dicom_kinds import PIXEL_DATA, is_map
from ...data.readers.itk import HEADER_BYTES
from ...data.readers.picture import FORMATS
from . import reasons
from .files import File
from .spare import (
    LEAST_BYTES,
    LEAST_NUMBERS,
    SIGNATURES,
    examine_bytes,
    examine_field,
    examine_text,
)
from .views import LEAST_SIDE, MOST_LABELS
from .wrapping import around_gzip, around_zip

Arrays = Iterator[tuple[str, npt.NDArray[Any]]]
"""Further values that may show something, each with words for where it stood."""

MOST_PROFILE = 4096
"""The bytes of an ordinary colour profile."""
SUB_IMAGES, OFFSETS_AND_TABLES = 330, (273, 279, 320, 324, 325, 347, 34675)
"""TIFF's tags."""
IN_WORDS = "xmp", "comment", "XMLPacket"
PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
PNG_CHUNKS = b"IHDR PLTE IDAT IEND tRNS iCCP tEXt zTXt iTXt eXIf acTL fcTL fdAT".split()


def in_picture(file: File) -> Arrays:
    """Later frames, transparency and what lies under it, and metadata."""
    with Image.open(file.path, formats=FORMATS) as picture:
        check_file(picture.height, picture.width, [getattr(picture, "n_frames", 1)])
        for number, frame in enumerate(ImageSequence.Iterator(picture), 1):
            _metadata(file, frame)
            if frame.has_transparency_data:
                values = np.asarray(frame.convert("RGBA"))
                if values[..., 3].min() < 255:
                    yield f"frame {number}, without its transparency", values[..., :3]
                    yield f"frame {number}, transparency", values[..., 3]
                    continue
            if number > 1 and picture.format != "TIFF":
                yield f"frame {number}", np.asarray(frame.convert("RGB"))
            frame.load()
        if picture.format == "PNG":  # Text may follow the pixels.
            _metadata(file, picture)
        _rest_of_picture(file, str(picture.format))


def _metadata(file: File, frame: Any) -> None:
    exif = frame.getexif()
    tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    # In a TIFF that directory is only the next page.
    if SUB_IMAGES in tags or (frame.format != "TIFF" and exif.get_ifd(ExifTags.IFD.IFD1)):
        file.bar(reasons.HIDDEN, "it has a thumbnail or further images in its metadata")
    named = {ExifTags.TAGS.get(k, k): v for k, v in tags.items() if k not in OFFSETS_AND_TABLES}
    for name, value in {**frame.info, **named}.items():
        file.texts.append(("key", str(name)))
        if isinstance(value, str) or (name in IN_WORDS and isinstance(value, bytes)):
            examine_field(file, str(name), value)
        elif not isinstance(value, bytes):
            examine_text(file, str(name), repr(value))
        elif name != "icc_profile" or len(value) > MOST_PROFILE or SIGNATURES.search(value):
            examine_bytes(file, str(name), value)


def _rest_of_picture(file: File, kind: str) -> None:
    """Bytes that no viewer shows, such as a second file that was appended."""
    content, rest = file.path.read_bytes(), b""
    if kind in ("PNG", "JPEG"):
        rest = _rest_of_png(content) if kind == "PNG" else _rest_of_jpeg(content)
    elif kind != "MPO" and (SIGNATURES.search(content, 1) or zipfile.is_zipfile(file.path)):
        file.bar(reasons.HIDDEN, "another file lies inside it")
    examine_bytes(file, "appended or unknown data", rest)


def _rest_of_png(content: bytes) -> bytes:
    """Unknown chunks, what follows the last chunk, and rows beyond the height in the header."""
    at, name, rest, rows = 8, b"", list[bytes](), list[bytes]()
    while at < len(content) and name != b"IEND":
        length, name = int.from_bytes(content[at : at + 4]), content[at + 4 : at + 8]
        if name == b"IDAT" or name not in PNG_CHUNKS:
            (rows if name == b"IDAT" else rest).append(content[at + 8 : at + 8 + length])
        at += length + 12
    width, height, depth, colours, _, _, is_interlaced = struct.unpack(">IIBBBBB", content[16:29])
    row = 1 + math.ceil(width * depth * PNG_CHANNELS[colours] / 8) + 4 * is_interlaced
    stream = zlib.decompressobj()
    beyond = stream.decompress(b"".join(rows), row * height + 2**20)[row * height :]
    return b"".join([*rest, content[at:], beyond, stream.unused_data])


def _rest_of_jpeg(content: bytes) -> bytes:
    """Unknown segments, and what follows the end of the image."""
    at, rest = 2, []
    while content[at + 1 : at + 2] not in (b"\xda", b""):
        end = at + 2 + int.from_bytes(content[at + 2 : at + 4])
        is_known = re.match(b"Exif|ICC_PROFILE|http://ns", content[at + 4 : at + 16])
        if 0xE0 <= content[at + 1] <= 0xEF and not is_known:
            rest.append(content[at:end])
        at = end
    return b"".join([*rest, content[at:].partition(b"\xff\xd9")[2]])


def in_dicom(file: File) -> Arrays:
    """Every element, nested ones too, and the pixels of what the loader takes for no image."""
    import pydicom

    header = pydicom.dcmread(file.path, force=True)
    examine_bytes(file, "preamble", header.preamble or b"")
    opaque = b""
    for element in [*header.file_meta, *header.iterall()]:
        name, value = element.keyword or str(element.tag), element.value
        if name in PIXEL_DATA and header.get(element.tag) is element:
            continue
        if name in PIXEL_DATA or element.name == "Overlay Data":
            file.bar(reasons.HIDDEN, "it has an icon or an overlay")
        elif isinstance(value, bytes):
            opaque += b"" if re.search("LUTData|PaletteColor|OffsetTable", name) else value
        elif element.VR != "SQ" and name != "LUTData" and not element.is_empty:
            examine_field(file, name, " ".join(map(str, value)) if element.VM > 1 else str(value))
    examine_bytes(file, "private or binary elements", opaque)
    if "PixelData" not in header:
        return
    syntax = header.file_meta.get("TransferSyntaxUID")
    if not (syntax and syntax.is_encapsulated):
        _check_length(file, len(header.PixelData), pydicom.pixels.utils.get_expected_length(header))
    if is_map(header):
        check_file(header.Rows, header.Columns, [int(header.get("NumberOfFrames") or 1)])
        yield "its map", header.pixel_array


def in_nifti(file: File) -> None:
    """The header's text, its extensions, and whatever follows the voxels."""
    import nibabel

    volume: Any = nibabel.load(file.path)
    voxels = volume.dataobj
    length = int(np.prod(voxels.shape)) * voxels.dtype.itemsize
    check_file(1, 1, voxels.shape)
    *apart, stored = files_of(file.path)
    if apart:
        examine_bytes(file, "extension", file.path.read_bytes()[len(volume.header.binaryblock) :])
    with (gzip.open if stored.suffix.lower() == ".gz" else open)(stored, "rb") as content:
        content.seek(0 if apart else len(volume.header.binaryblock))
        examine_bytes(file, "extension", content.read(max(0, voxels.offset - content.tell())))
        content.seek(voxels.offset + length)
        examine_bytes(file, "appended data", content.read(2**20))
    for name, value in volume.header.items():
        if value.dtype.kind == "S":
            examine_field(file, name, value.tobytes().rstrip(b"\0"))
    around_gzip(file)


def in_itk(file: File, length: int) -> None:
    """The header of an MHA or NRRD file, whose voxels take `length` bytes."""
    with file.path.open("rb") as content:
        start = content.read(HEADER_BYTES)
    header = re.split(rb"(?<=ElementDataFile = LOCAL)|\r?\n\r?\n", start)[0]
    examine_field(file, "header", header)
    _check_length(file, sum(f.stat().st_size for f in files_of(file.path)), len(header) + length)


def in_numpy(file: File) -> Arrays:
    """Every array. Those that are too small to show anything are read as text."""
    if file.path.suffix.lower() == ".npy":
        with file.path.open("rb") as content:
            arrays = [("its array", plain_array(content, file.path.stat().st_size))]
            examine_bytes(file, "appended data", content.read(2**20))
    else:
        arrays = []
        with zipfile.ZipFile(file.path) as archive:
            check_members(archive)
            around_zip(file, archive)
            for member in archive.infolist():
                with archive.open(member) as content:
                    values = plain_array(content, member.file_size)
                    arrays.append((member.filename.removesuffix(".npy"), values))
                    examine_bytes(file, "appended data", content.read(2**20))
    return _of_arrays(file, arrays)


def in_container(file: File) -> Arrays:
    """Every array and attribute, and whether the file is longer than those explain."""
    opener = opener_for(file.path)
    assert opener
    with opener(file.path) as contents:
        if contents.accounted:
            _check_length(file, file.path.stat().st_size, contents.accounted)
        for name, value in contents.notes:
            if isinstance(value, np.ndarray) and not value.dtype.hasobject:
                yield from _of_arrays(file, [(name, value)])
            elif isinstance(value, bytes):
                examine_field(file, name, value)
                examine_bytes(file, name, value)
            else:
                examine_text(
                    file, name, str(value.tolist() if isinstance(value, np.ndarray) else value)
                )
        yield from _of_arrays(file, ((name, contents.load(name)) for name in contents.shapes))


def _of_arrays(file: File, arrays: Iterable[tuple[str, npt.NDArray[Any]]]) -> Arrays:
    for name, values in arrays:
        file.texts.append(("name", name))
        if has_weights([name]) and values.ndim > 1:
            file.bar(reasons.UNKNOWN, "it holds a model's weights, which --model can examine")
            return
        if values.dtype.hasobject:
            file.bar(reasons.UNKNOWN, f"its array {name} holds further arrays")
        elif values.dtype.kind in "buif" and sum(n >= LEAST_SIDE for n in values.shape) > 1:
            yield name, values
        elif values.dtype.kind == "S":
            examine_field(file, name, b"\n".join(values.ravel().tolist()))
        elif values.dtype.kind == "U":
            examine_text(file, name, "\n".join(map(str, values.ravel().tolist())))
        elif values.dtype.kind in "buif" and values.size <= 4 * file.images:
            file.texts.append((name, "\n".join(map(str, np.unique(values).tolist()))))  # Classes.
        elif values.ndim and not file.images and _are_classes(values):
            file.lists += [len(values)] * (len(zlib.compress(values.tobytes())) >= LEAST_BYTES)
            file.texts.append((name, "\n".join(map(str, np.unique(values).tolist()))))
        else:
            examine_bytes(file, f"array {name}", values.tobytes())


def _are_classes(values: npt.NDArray[Any]) -> bool:
    is_long = values.size >= LEAST_NUMBERS
    return is_long and values.dtype.kind in "buif" and len(np.unique(values)) <= MOST_LABELS


def _check_length(file: File, found: int, expected: int) -> None:
    if found > 1.002 * expected + LEAST_BYTES:
        file.bar(reasons.HIDDEN, f"it has {found - expected:,} bytes more than its pixels take")
