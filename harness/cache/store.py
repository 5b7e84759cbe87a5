"""The cache folder."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ..contracts.record import State
from ..errors import InputError
from . import state as states

T = TypeVar("T")


def default_folder() -> Path:
    """$HARNESS_CACHE, or the user's cache folder."""
    if named := os.environ.get("HARNESS_CACHE"):
        return Path(named)
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base) / "generator-privacy-harness"


def private_folder(folder: Path) -> Path:
    """Make a folder that only its owner can enter, since it will hold patient data."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder: {error.strerror}") from error
    return folder


class Store:
    """States by key. A `read_only` store leaves no trace, as a dry run must."""

    def __init__(self, folder: Path | str | None = None, *, read_only: bool = False) -> None:
        self.folder = Path(folder or default_folder())
        self.read_only = read_only
        if not read_only:
            # The user may have named a folder that is shared, such as /tmp: its mode is not ours.
            if not self.folder.is_dir() or not any(self.folder.iterdir()):
                private_folder(self.folder)
            private_folder(self.folder / "entries")
            private_folder(self.folder / "checkpoints")

    def __contains__(self, key: object) -> bool:
        return self._path(str(key)).exists()

    def load(self, key: str) -> State:
        """The state under `key`. A damaged entry is removed, so that it is computed again."""
        try:
            return states.read(self._path(key))
        except states.Damaged as error:
            if not self.read_only:
                self._path(key).unlink(missing_ok=True)
            raise states.Damaged(
                f"a cache entry was damaged ({error}) and has been removed: run again"
            ) from error

    def save(self, key: str, state: State) -> None:
        """Store `state`, whole or not at all."""
        if not self.read_only:
            _write_whole(state, self._path(key))

    def remember(self, key: str, compute: Callable[[], T]) -> T:
        """The stored state, computed first if need be."""
        if key in self:
            with suppress(states.Damaged):
                stored: T = self.load(key)
                return stored
        state = compute()
        self.save(key, state)
        return state

    def checkpoints(self, key: str) -> "CheckpointFolder":
        """The checkpoints of one run of training."""
        return CheckpointFolder(self.folder / "checkpoints" / key)

    def _path(self, key: str) -> Path:
        return self.folder / "entries" / f"{key}.safetensors"


class CheckpointFolder:
    """One file for each step that is kept."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._previous: Path | None = None

    def latest(self, at_most: int) -> tuple[int, State] | None:
        steps = [int(path.stem) for path in self.folder.glob("*.safetensors")]
        for step in sorted((step for step in steps if step <= at_most), reverse=True):
            with suppress(states.Damaged, FileNotFoundError):
                return step, states.read(self.folder / f"{step}.safetensors")
        return None

    def save(self, step: int, state: State) -> None:
        self.folder.mkdir(exist_ok=True)
        path = self.folder / f"{step}.safetensors"
        _write_whole(state, path)
        if self._previous and self._previous != path:
            self._previous.unlink(missing_ok=True)
        self._previous = path

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _write_whole(state: State, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        states.write(state, Path(scratch) / "entry")
        (Path(scratch) / "entry").replace(path)
