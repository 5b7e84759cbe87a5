"""The named arrays of HDF5, MATLAB, PyTorch and float TIFF files. Nothing is unpickled."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from ...errors import InputError
from ..limits import check_file, check_members

Array = npt.NDArray[Any]
HDF5, MATLAB_HEADER = b"\x89HDF\r\n\x1a\n", 512
OVERHEAD, OF_AN_OBJECT, OF_A_CHUNK = 4096, 1024, 128
"""The bytes that a container may take beside its arrays."""
MOST_DEPTH = 8


@dataclass
class Contents:
    """What a container holds."""

    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    loaders: dict[str, Callable[[], Array]] = field(default_factory=dict)
    notes: list[tuple[str, Any]] = field(default_factory=list)
    """Its other values, such as attributes, by their names."""
    accounted: int | None = None
    """How many of the file's bytes these explain, if a file can keep what was deleted from it."""

    def add(self, name: str, values: Array) -> None:
        self.shapes[name], self.loaders[name] = values.shape, lambda: values

    def load(self, name: str) -> Array:
        check_file(1, 1, [*self.shapes[name]] if len(self.shapes[name]) > 1 else ())
        return self.loaders[name]()

    def add_nested(self, value: Any, *keys: str) -> None:
        """Dicts and lists of arrays, at any depth."""
        name = "/".join(keys)
        if len(keys) > MOST_DEPTH:
            raise InputError(f"its values are nested more than {MOST_DEPTH} deep")
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.add(name, value)
        elif isinstance(value, dict):
            for key, each in value.items():
                self.add_nested(each, *keys, str(key))
        elif isinstance(value, list | tuple | np.ndarray):
            items = list(value.flat) if isinstance(value, np.ndarray) else value
            if items and all(isinstance(each, str | int | float) for each in items):
                self.add(name, np.array(items))
            else:
                self.add_nested(dict(enumerate(items)), *keys)
        elif hasattr(value, "detach"):
            self.add(name, (value.float() if value.is_floating_point() else value).detach().numpy())
        else:
            self.notes.append((name, value))


Opener = Callable[[Path], AbstractContextManager[Contents]]


def opener_for(path: Path) -> Opener | None:
    """By its ending and its first bytes together, since other programs use these endings too."""
    ending = path.suffix.lower()
    if ending in (".tif", ".tiff"):
        return _tiff if _is_float_tiff(path) else None
    if ending not in ENDINGS:
        return None
    with path.open("rb") as file:
        start = file.read(MATLAB_HEADER + len(HDF5))
    if start.startswith(HDF5) or start[MATLAB_HEADER:] == HDF5:
        return _hdf5
    if ending == ".mat":
        return _matlab if start.startswith(b"MATLAB") else None
    return _tensors if ending in (".pt", ".pth") and start.startswith((b"PK", b"\x80")) else None


ENDINGS = ".h5", ".hdf5", ".hdf", ".mat", ".pt", ".pth"


@contextmanager
def _hdf5(path: Path) -> Iterator[Contents]:
    import h5py

    contents, used = Contents(), OVERHEAD
    with h5py.File(path, "r") as file:
        # MATLAB stores each array with its axes reversed.
        order: Any = np.transpose if path.suffix.lower() == ".mat" else np.asarray

        def visit(name: str, link: Any) -> None:
            nonlocal used
            if isinstance(link, h5py.SoftLink):
                contents.notes.append((name, link.path))
                return
            own = None if isinstance(link, h5py.ExternalLink) else file[name]
            if own is None or (isinstance(own, h5py.Dataset) and (own.external or own.is_virtual)):
                raise InputError(f"its array {name} lies in another file. Copy it into this one")
            contents.notes += [(f"{name} {key}", x) for key, x in [("", name), *own.attrs.items()]]
            used += OF_AN_OBJECT + sum(np.asarray(each).nbytes for each in own.attrs.values())
            if isinstance(own, h5py.Dataset) and own.shape is not None:
                chunks = own.id.get_num_chunks() if own.chunks else 0
                used += own.id.get_storage_size() + OF_A_CHUNK * chunks + OVERHEAD * bool(chunks)
                is_text = h5py.check_string_dtype(own.dtype)
                used += OVERHEAD + OF_A_CHUNK * own.size if is_text else 0
                values = own.asstr(errors="surrogateescape") if is_text else own
                contents.shapes[name] = order(np.broadcast_to(0, own.shape)).shape
                contents.loaders[name] = lambda: order(
                    np.asarray(values[()], str if is_text else None)
                )

        visit("/", None)
        links: dict[str, Any] = {}
        file.visititems_links(links.__setitem__)
        for name, link in links.items():
            visit(name, link)
        contents.accounted = used + OVERHEAD * (len(contents.notes) > len(contents.shapes) + 1)
        yield contents


@contextmanager
def _matlab(path: Path) -> Iterator[Contents]:
    from scipy import io

    contents = Contents()
    for _, shape, _ in io.whosmat(path):
        check_file(1, 1, [max(1, each) for each in shape])
    contents.add_nested(io.loadmat(path, simplify_cells=True))
    yield contents


@contextmanager
def _tensors(path: Path) -> Iterator[Contents]:
    import torch

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_members(archive)
    try:
        found = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        raise InputError("it is damaged, or holds more than tensors. Save plain tensors") from error
    contents = Contents()
    contents.add_nested(found)
    # A slice of a tensor is saved with all of that tensor.
    held = sum(OF_AN_OBJECT + each().nbytes for each in contents.loaders.values())
    contents.accounted = OVERHEAD + held + sum(len(str(each)) for each in contents.notes)
    yield contents


@contextmanager
def _tiff(path: Path) -> Iterator[Contents]:
    import tifffile

    contents = Contents()
    with tifffile.TiffFile(path) as file:
        pages: list[Any] = list(file.pages)
        if len({page.shape for page in pages}) > 1:
            raise InputError("its pages differ in size")
        contents.notes = [
            (tag.name, tag.value) for page in pages for tag in page.tags if tag.dtype in (1, 2, 7)
        ]
        contents.accounted = sum(
            OF_AN_OBJECT + sum(x.databytecounts) + 16 * len(x.dataoffsets) for x in pages
        )
        contents.shapes["images"] = len(pages), *pages[0].shape, *[1] * (pages[0].ndim == 2)
        contents.loaders["images"] = lambda: np.stack([x.asarray() for x in pages]).reshape(
            contents.shapes["images"]
        )
        yield contents


def _is_float_tiff(path: Path) -> bool:
    """Of any floats but the one kind that Pillow reads, which is grey in 32 bits."""
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
    except (tifffile.TiffFileError, IndexError):
        return False
    return page.sampleformat == 3 and (page.bitspersample, page.samplesperpixel) != (32, 1)
