"""One reader for each family of formats."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import InputError
from . import containers, itk, nifti, video
from .arrays import read_arrays, read_container
from .dicom import read_dicom
from .picture import read_picture
from .stack import ReadRequest, Skipped, Stack

Reader = Callable[[Path, ReadRequest], Stack | Skipped]

PICTURES = ("png", "jpg", "jpeg", "tif", "tiff", "bmp", "webp", "gif", "jp2", "pgm", "ppm")
PICTURE_ENDINGS = tuple(f".{ending}" for ending in PICTURES)
NIFTI, ITK = (".nii", ".nii.gz"), (".mha", ".mhd", ".nrrd", ".nhdr")
ENDINGS: dict[tuple[str, ...], Reader] = {
    PICTURE_ENDINGS: read_picture,
    (".dcm", ".dicom", ".ima"): read_dicom,
    NIFTI: nifti.read_nifti,
    ITK: itk.read_itk,
    (".npy", ".npz"): read_arrays,
}
MULTI_PURPOSE = (*containers.ENDINGS, *video.ENDINGS)
"""Such files also lie beside images, as annotations, checkpoints and films of a training."""
ALL_ENDINGS = (
    *(ending for endings in ENDINGS for ending in endings),
    *MULTI_PURPOSE,
    nifti.ANALYZE,
)


def is_picture(path: Path) -> bool:
    return path.name.lower().endswith(PICTURE_ENDINGS)


def is_volume(path: Path) -> bool:
    return path.name.lower().endswith(NIFTI + ITK) or bool(nifti.data_file(path))


def without_ending(name: str) -> str:
    ending = next((each for each in ALL_ENDINGS if name.lower().endswith(each)), "")
    return name[: len(name) - len(ending)]


def geometry(volume: Path) -> tuple[int, ...]:
    """Equal for a volume and its label map."""
    with blamed_on(volume):
        return (itk.geometry if volume.name.lower().endswith(ITK) else nifti.geometry)(volume)


def files_of(path: Path) -> list[Path]:
    """A file, and the other one that holds its pixels if it is only a header."""
    with blamed_on(path):
        other = itk.data_file(path) if path.name.lower().endswith(ITK) else nifti.data_file(path)
    return [path, other] if other else [path]


def reader_for(path: Path) -> Reader | None:
    """By the file's ending or, since DICOM often has none, by its first bytes."""
    with blamed_on(path):
        if containers.opener_for(path):
            return read_container
        if video.is_clip(path):
            return video.read_video
        if nifti.data_file(path):
            return nifti.read_nifti
    for endings, reader in ENDINGS.items():
        if path.name.lower().endswith(endings):
            return reader
    with blamed_on(path), path.open("rb") as file:
        start = file.read(132)
    # Without its preamble, a DICOM file opens with a tag of group 2 or 8.
    bare = start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\x00"
    return read_dicom if start[128:] == b"DICM" or bare else None


def read(path: Path, request: ReadRequest) -> Stack | Skipped:
    """A file's images, or its label maps."""
    reader = reader_for(path)
    if reader is None:
        raise InputError(
            f"{path}: not a PNG, JPEG, DICOM, NIfTI or other file of images that is read"
        )
    with blamed_on(path):
        return reader(path, request)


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
