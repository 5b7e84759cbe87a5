"""One reader for each family of formats."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import InputError
from .arrays import read_arrays
from .dicom import read_dicom
from .nifti import read_nifti
from .picture import read_picture
from .stack import Stack

Reader = Callable[[Path, bool], Stack | None]

PICTURES = ("png", "jpg", "jpeg", "tif", "tiff", "bmp", "webp", "gif", "jp2", "pgm", "ppm")
ENDINGS: dict[tuple[str, ...], Reader] = {
    tuple(f".{ending}" for ending in PICTURES): read_picture,
    (".dcm", ".dicom", ".ima"): read_dicom,
    (".nii", ".nii.gz"): read_nifti,
    (".npy", ".npz"): read_arrays,
}


def reader_for(path: Path) -> Reader | None:
    """By the file's ending or, since DICOM often has none, by its first bytes."""
    for endings, reader in ENDINGS.items():
        if path.name.lower().endswith(endings):
            return reader
    with blamed_on(path), path.open("rb") as file:
        start = file.read(132)
    # Without its preamble, a DICOM file opens with a tag of group 2 or 8.
    bare = start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\x00"
    return read_dicom if start[128:] == b"DICM" or bare else None


def read(path: Path, *, labels: bool = False) -> Stack | None:
    """A file's images, or its label maps. None if it is sound and holds neither."""
    reader = reader_for(path)
    if reader is None:
        raise InputError(f"{path}: not a PNG, JPEG, TIFF, DICOM, NIfTI or NumPy file")
    with blamed_on(path):
        return reader(path, labels)


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into a message that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{path}: cannot be read: {cause or type(error).__name__}") from error
