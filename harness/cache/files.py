"""Writing files and folders so that a failure names its path, and leaves nothing half-written."""

import json
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError


def write_whole(path: Path, content: bytes, *, private: bool = False) -> None:
    """Write a file whole or not at all. If that fails, an earlier file there stays as it was.

    Only its owner can read a `private` one.
    """
    partial = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_native_id()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o600 if private else 0o666)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_json(content: object, path: Path, *, private: bool = False) -> None:
    """Write strict JSON, whole or not at all."""
    text = json.dumps(content, indent=1, allow_nan=False)
    write_whole(path, text.encode() + b"\n", private=private)


def private_folder(folder: Path) -> Path:
    """Make a folder that only its owner can enter, since it will hold patient data."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder: {error.strerror}") from error
    return folder


def not_ours(path: Path) -> InputError:
    """The refusal to write over a user's own file."""
    return InputError(
        f"{path}: the harness did not write this, and will not replace it. Move it away, or "
        "choose another output folder"
    )


def check_empty(folder: Path) -> None:
    """An export never overwrites, and never mixes with, what is there."""
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: it exists and is not an empty folder. Name a new or empty one")


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Fill a new or empty private folder. If that fails or is stopped, it is left empty."""
    check_empty(folder)
    private_folder(folder)
    try:
        yield
    except BaseException as error:
        for each in folder.iterdir():
            shutil.rmtree(each) if each.is_dir() else each.unlink()
        if isinstance(error, OSError):
            raise InputError(f"{folder}: cannot be written: {error.strerror}") from error
        raise


def has_locks(folder: Path) -> bool:
    """Whether a file here can be locked in a way that ends with its process, however that dies."""
    if sys.platform == "win32":
        return True
    import fcntl

    with tempfile.TemporaryFile(dir=folder) as file:
        try:
            fcntl.flock(file.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True
