"""NumPy's .npy and .npz, without pickle."""

import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import numpy.typing as npt

from ...errors import InputError
from ..limits import check_file
from .picture import over_black
from .stack import Stack

CHANNELS = (1, 3, 4)


def read_arrays(path: Path, labels: bool) -> Stack:
    """One image or a stack. An .npz has one array, or `images` and maybe `patients` and `masks`."""
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            _check_header(file)
        return _stack(np.load(path, mmap_mode="r"))
    with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
        names = list(arrays)
        if "images" not in names and len(names) != 1:
            raise InputError(f"which of its arrays ({', '.join(names)}) is meant? Name it 'images'")

        def load(name: str) -> Any:
            if name not in names:
                return None
            with archive.open(f"{name}.npy") as file:
                _check_header(file)
            return arrays[name]

        images = load("images" if "images" in names else names[0])
        return _stack(images, load("patients"), load("masks") if "images" in names else None)


def _check_header(file: IO[bytes]) -> None:
    formats = np.lib.format
    old = formats.read_magic(file) == (1, 0)
    shape, _, kind = (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(file)
    if kind.hasobject:
        raise InputError("it holds pickled objects, which are never loaded. Save plain arrays")
    *others, height, width = (1, 1, *(shape[:-1] if shape and shape[-1] in CHANNELS else shape))
    check_file(height, width, others)


def _stack(values: npt.NDArray[Any], patients: Any = None, masks: Any = None) -> Stack:
    shape, warning = values.shape, None
    if values.dtype.kind not in "buif":
        raise InputError(f"it holds {values.dtype} values, not real numbers")
    if values.ndim == 2:
        frames = values[None, :, :, None]
    elif values.ndim == 3 and shape[-1] in CHANNELS:
        frames = values[None]
    elif values.ndim == 3:
        frames = values[..., None]
        if len(values) == 3:
            warning = "it was read as three grey images. For one in colour, put the channels last"
    elif values.ndim == 4 and (shape[-1] in CHANNELS or shape[1] in CHANNELS):
        frames = values if shape[-1] in CHANNELS else np.moveaxis(values, 1, -1)
    else:
        raise InputError(
            f"its shape {shape} is not (h, w), (n, h, w), (n, c, h, w) or (n, h, w, c)"
        )
    if patients is not None and patients.shape != (len(frames),):
        raise InputError(f"it has {len(frames)} images, and patients of shape {patients.shape}")
    return Stack(
        over_black(frames),
        "display" if frames.dtype == np.uint8 else "bare",
        patients=None if patients is None else patients.astype(str).tolist(),
        masks=None if masks is None else _stack(masks).frames,
        warning=warning,
    )
