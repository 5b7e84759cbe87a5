"""NumPy's .npy and .npz, without pickle."""

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import numpy.typing as npt

from ...errors import InputError, unknown
from ..limits import MOST_BYTES, MOST_VALUES, check_file, check_length
from .picture import over_black
from .stack import ReadRequest, Stack

CHANNELS = (1, 3, 4)
LEAST_SIDE = 8
HOW = (
    "Say which axis is which with --axes, where h is height, w is width, c is colour and n counts "
    "images"
)


def read_arrays(path: Path, request: ReadRequest) -> Stack:
    """One image or a stack. An .npz may also have `patients` and `masks`."""
    axes = request.options.axes
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            _check(_shape(file, path.stat().st_size))
        return _stack(np.load(path, mmap_mode="r"), axes)
    with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
        check_members(archive)

        def shape(name: str, wanted: bool = True) -> tuple[int, ...]:
            with archive.open(f"{name}.npy") as file:
                return _shape(file, archive.getinfo(f"{name}.npy").file_size, wanted)

        def load(name: str) -> Any:
            if name not in arrays:
                return None
            _check(shape(name))
            return arrays[name]

        name = _images({each: shape(each, False) for each in arrays}, request)
        masks = load("masks") if name != "masks" else None
        return _stack(load(name), axes, load("patients"), masks)


def check_members(archive: zipfile.ZipFile) -> None:
    """Refuse an .npz whose list of arrays promises too much."""
    for member in archive.infolist():
        check_length(member.file_size, member.compress_size, is_compressed=True)
    if sum(each.file_size for each in archive.infolist()) > MOST_BYTES:
        raise InputError(f"its arrays are past the limit of {MOST_BYTES // 2**30} GiB")


def plain_array(file: IO[bytes], length: int) -> npt.NDArray[Any]:
    """The array of an open .npy file, if it is within the limits and holds no objects."""
    if math.prod(_shape(file, length)) > MOST_VALUES:
        raise InputError(f"it is past the limit of {MOST_VALUES:,} values in one file")
    file.seek(0)
    return np.lib.format.read_array(file)


def _images(shapes: Mapping[str, tuple[int, ...]], request: ReadRequest) -> str:
    """Beside the images there may be lists, such as each one's class."""
    wanted = request.options.array
    if wanted in shapes:
        return wanted
    pictures = [name for name, shape in shapes.items() if sum(n >= LEAST_SIDE for n in shape) > 1]
    for only in ([name for name in shapes if name == "images"], list(shapes), pictures):
        if len(only) == 1:
            return only[0]
    if wanted:
        raise InputError(unknown("array", wanted, shapes))
    choices = ", ".join(pictures or shapes)
    how = "Save them in a file of their own" if request.everything else "Name it with --array"
    raise InputError(f"which of its arrays ({choices}) holds the images? {how}")


def _shape(file: IO[bytes], length: int, wanted: bool = True) -> tuple[int, ...]:
    formats = np.lib.format
    old = formats.read_magic(file) == (1, 0)
    shape, _, kind = (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(file)
    if kind.hasobject and wanted:
        raise InputError("it holds pickled objects, which are never loaded. Save plain arrays")
    if not kind.hasobject:
        check_length(math.prod(shape) * kind.itemsize, length, is_compressed=False)
    return shape


def _check(shape: tuple[int, ...]) -> None:
    *others, height, width = (1, 1, *(shape[:-1] if shape and shape[-1] in CHANNELS else shape))
    check_file(height, width, others)


def _stack(values: npt.NDArray[Any], axes: str, patients: Any = None, masks: Any = None) -> Stack:
    if values.dtype.kind not in "buif":
        raise InputError(f"it holds {values.dtype} values, not real numbers")
    told = len(axes) == values.ndim
    frames = _frames(values, axes if told else _axes(values))
    if patients is not None and patients.shape != (len(frames),):
        raise InputError(
            f"it has {len(frames)} images, but its array `patients` has the shape "
            f"{patients.shape}. Give one id for each image"
        )
    warning = None
    if values.ndim == len(frames) == 3 and not told:
        warning = "it was read as three grey images. If it is one in colour, give --axes chw"
    return Stack(
        over_black(frames),
        "display" if frames.dtype == np.uint8 else "bare",
        patients=None if patients is None else patients.astype(str).tolist(),
        masks=None if masks is None else _stack(masks, axes).frames,
        warning=warning,
    )


def _frames(values: npt.NDArray[Any], axes: str) -> npt.NDArray[Any]:
    if "c" not in axes:
        values, axes = values[..., None], axes + "c"
    values = np.moveaxis(values, [axes.index(each) for each in "hwc"], [-3, -2, -1])
    if values.shape[-1] not in CHANNELS:
        raise InputError(
            f"a colour axis cannot have {values.shape[-1]} channels. If that axis counts images, "
            "call it n in --axes"
        )
    return values.reshape(-1, *values.shape[-3:])


def _axes(values: npt.NDArray[Any]) -> str:
    """Where the shape leaves no doubt."""
    shape = values.shape
    if values.ndim == 3 and shape[-1] not in CHANNELS:
        if shape[0] == shape[1] != shape[2]:
            raise InputError(
                f"its shape {shape} looks like a volume with its slices last. {HOW}: hwn if it "
                "is, and nhw if not"
            )
        return "nhw"
    if values.ndim == 2:
        return "hw"
    if values.ndim == 3 or (values.ndim == 4 and shape[-1] in CHANNELS):
        axes = "nhwc"[-values.ndim :]
    elif values.ndim == 4 and shape[1] in CHANNELS:
        axes = "nchw"
    else:
        raise InputError(
            f"its shape {shape} is not that of an image or of a stack of images. {HOW}"
        )
    if shape[axes.index("c")] == 4 and not is_alpha(values.take(3, axes.index("c"))):
        raise InputError(
            f"its shape {shape} has four channels, and the last does not look like transparency. "
            f"{HOW}: {axes.replace('c', 'n')} for grey images, such as four MR sequences, and "
            f"{axes} for colour with transparency"
        )
    return axes


def is_alpha(channel: npt.NDArray[Any]) -> bool:
    """Transparency is nearly everywhere all or nothing, and far from all of it is nothing."""
    opaque = channel == channel.max()
    return bool((opaque | (channel == 0)).mean() > 0.9 and opaque.mean() > 0.1)
