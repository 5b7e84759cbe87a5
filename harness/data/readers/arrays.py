"""Files of arrays, without pickle: NumPy's .npy and .npz, and the containers of other programs."""

import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import numpy.typing as npt

from ...errors import InputError, unknown
from ..limits import MOST_VALUES, check_file, check_length, check_members
from ..spelling import natural
from .containers import opener_for
from .picture import over_black
from .stack import ReadRequest, Skipped, Stack

CHANNELS = (1, 3, 4)
LEAST_SIDE = 8
USUAL_NAME = re.compile(r"(?i)images?|imgs?|samples|data|x|raw|volumes?|vol|slices")
OF_MASKS = re.compile(r"(?i)mask|label|seg|^gt$|^y$")
OF_WEIGHTS = re.compile(r"(weight|kernel(:0)?|vars/\d+)$")
LISTS = Skipped("lists of numbers, and other arrays that hold no images")
WEIGHTS = Skipped("the weights of a model")
HOW = (
    "Say which axis is which with --axes, where h is height, w is width, c is colour and n counts "
    "images"
)


def read_arrays(path: Path, request: ReadRequest) -> Stack | Skipped:
    """One image or a stack. An .npz may also have `patients` and `masks`."""
    axes = request.options.axes
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            own = _shape(file, path.stat().st_size)
        if not _may_show(own):
            return LISTS
        _check(own)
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


def read_container(path: Path, request: ReadRequest) -> Stack | Skipped:
    """The arrays of one name, from all groups. There may be `patients` and `masks` beside each."""
    opener = opener_for(path)
    assert opener
    with opener(path) as contents:
        shapes = {name: shape for name, shape in contents.shapes.items() if _may_show(shape)}
        if has_weights(shapes):
            return WEIGHTS
        if not (names := _chosen(shapes, request)):
            return LISTS
        stacks = []
        for name in sorted(names, key=natural):
            beside = (f"{name.rpartition('/')[0]}/{x}".lstrip("/") for x in ("patients", "masks"))
            further = [
                contents.load(x) if x != name and x in contents.shapes else None for x in beside
            ]
            values, axes = contents.load(name), request.options.axes
            _check(values.shape)
            if path.suffix.lower() == ".mat" and len(axes) != values.ndim:
                axes = _as_in_matlab(values.shape)
            stacks.append(_stack(values, axes, *further))
    return stacks[0] if len(stacks) == 1 else _joined(stacks)


def has_weights(names: Iterable[str]) -> bool:
    return any(OF_WEIGHTS.search(each) for each in names)


def _may_show(shape: tuple[int, ...]) -> bool:
    return len(shape) > 2 or sum(each >= LEAST_SIDE for each in shape) > 1


def _chosen(shapes: Mapping[str, tuple[int, ...]], request: ReadRequest) -> list[str]:
    """Names that differ only in their groups or their numbers are of one kind."""
    kinds, wanted = defaultdict(list), request.options.array
    for name in shapes:
        kinds[re.sub(r"(?:(?<=[a-zA-Z]{3})|^)_?\d+$", "", name.rpartition("/")[2])].append(name)
    if wanted in shapes or wanted in kinds:
        return kinds.get(wanted) or [wanted]
    plain = [each for each in kinds if not OF_MASKS.search(each)]
    for only in (list(filter(USUAL_NAME.fullmatch, kinds)), plain, list(kinds)):
        if len(only) == 1:
            return kinds[only[0]]
    return (
        [_images({kind: shapes[own[0]] for kind, own in kinds.items()}, request)] if kinds else []
    )


def _as_in_matlab(shape: tuple[int, ...]) -> str:
    """There the images are counted last. A file that Python wrote has them first."""
    if len(shape) == 3 and shape[0] == shape[1] != shape[2] and shape[2] != 3:
        return "hwn"
    return "hwcn" if len(shape) == 4 and shape[2] in (1, 3) and shape[3] not in CHANNELS else ""


def _joined(stacks: Sequence[Stack]) -> Stack:
    def whole(parts: Sequence[Any]) -> list[Any] | None:
        return None if any(x is None for x in parts) else [x for part in parts for x in part]

    return Stack(
        [frame for each in stacks for frame in each.frames],
        "display" if all(each.units == "display" for each in stacks) else "bare",
        patients=whole([each.patients for each in stacks]),
        masks=whole([each.masks for each in stacks]),
    )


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
