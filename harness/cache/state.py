"""State as a safetensors file: the tensors, and the tree that holds them as JSON. No pickle."""

import dataclasses
import hashlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..contracts.record import RECORDS, State
from ..errors import ContractError, InputError
from .digests import key

SCRATCH = ".writing-"


class Damaged(Exception):
    """A stored file is gone, or is not what was written."""


class Unwritable(InputError):
    """The disk is full, or the folder is no longer there."""


class Header(NamedTuple):
    """What a file says of itself."""

    digest: str
    """Of its state alone."""
    note: dict[str, Any]


def write(state: State, path: Path, note: Mapping[str, Any] | None = None) -> None:
    """Store `state`, whole or not at all, with a `note` of plain values on how it was made."""
    tree, tensors = _flatten(state)
    header = json.dumps([_digest(tree, tensors), note or {}])
    metadata = {"tree": tree, "header": header, "check": key(header)}
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=SCRATCH) as scratch:
            save_file(tensors, Path(scratch) / "entry", metadata=metadata)
            (Path(scratch) / "entry").replace(path)
    except (OSError, SafetensorError) as error:
        raise Unwritable(
            f"{path.parent}: the cache cannot be written: {error}. Free some space, as with "
            "`harness cache prune`, and run again: finished work is kept"
        ) from error


def read(path: Path) -> State:
    """The state that `write` stored, or `Damaged`."""
    with _opened(path) as (file, header):
        tree = file.metadata().get("tree", "")
        # Copied, so that nothing stays mapped to a file that may be replaced.
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    if header.digest != _digest(tree, tensors):
        raise Damaged("its content does not match its digest")
    return _decode(json.loads(tree), tensors)


def read_header(path: Path) -> Header:
    """Without reading the tensors."""
    with _opened(path) as (_, header):
        return header


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Header]]:
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("check") != key(metadata.get("header")):
                raise Damaged("its header does not match its digest")
            yield file, Header(*json.loads(metadata["header"]))
    except (SafetensorError, FileNotFoundError) as error:
        raise Damaged(str(error)) from error


def digest(state: State) -> str:
    """Equal for equal content, on every machine. Results store such digests, so it is frozen."""
    return _digest(*_flatten(state))


def as_stored(state: State) -> State:
    """What `read` would give after `write`: a copy, on the CPU."""
    tree, tensors = _flatten(state)
    return _decode(json.loads(tree), tensors)


class Fields(NamedTuple):
    """Stands for a record that has this name and just these fields."""

    name: str
    values: Mapping[str, State]


def _flatten(state: State) -> tuple[str, dict[str, Tensor]]:
    tensors: dict[str, Tensor] = {}
    return json.dumps(_encode(state, tensors)), tensors


def _digest(tree: str, tensors: Mapping[str, Tensor]) -> str:
    total = hashlib.sha256(tree.encode())
    for name, tensor in sorted(tensors.items()):
        total.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            total.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return total.hexdigest()


def _encode(value: State, tensors: dict[str, Tensor]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Tensor):
        name = str(len(tensors))
        tensors[name] = value.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        return {"tensor": name}
    if isinstance(value, np.ndarray):
        return {"array": _encode(torch.from_numpy(value.copy()), tensors)}
    if isinstance(value, Fields):
        return {"record": [value.name, _encode(value.values, tensors)]}
    if isinstance(value, list | tuple):
        kind = "list" if isinstance(value, list) else "tuple"
        return {kind: [_encode(item, tensors) for item in value]}
    if isinstance(value, Mapping):
        return {"dict": [[_encode(k, tensors), _encode(v, tensors)] for k, v in value.items()]}
    if dataclasses.is_dataclass(value) and RECORDS.get(type(value).__name__) is type(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return _encode(Fields(type(value).__name__, fields), tensors)
    raise ContractError(
        f"the type {type(value).__name__} cannot be stored. State is tensors, arrays and plain "
        "values in dicts, lists and tuples; for a network, return its state_dict()"
    )


def _decode(node: Any, tensors: Mapping[str, Tensor]) -> State:
    match node:
        case {"tensor": name}:
            return tensors[name]
        case {"array": inner}:
            return _decode(inner, tensors).numpy()
        case {"list": items}:
            return [_decode(item, tensors) for item in items]
        case {"tuple": items}:
            return tuple(_decode(item, tensors) for item in items)
        case {"dict": pairs}:
            return {_decode(name, tensors): _decode(item, tensors) for name, item in pairs}
        case {"record": [name, fields]}:
            return RECORDS[name](**_decode(fields, tensors))
    return node
