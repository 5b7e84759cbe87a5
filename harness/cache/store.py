"""The cache folder."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from ..contracts.record import State
from ..errors import InputError
from . import state as states
from .checkpoints import CheckpointFolder, JournalFolder
from .files import has_locks, private_folder
from .marks import check_unshared, marked_private
from .origins import Origins

T = TypeVar("T")

PARTS = "entries", "checkpoints", "locks"


def default_folder() -> Path:
    """$HARNESS_CACHE, or the user's cache folder."""
    if named := os.environ.get("HARNESS_CACHE"):
        return Path(named)
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base) / "generator-privacy-harness"


def is_cache(folder: Path) -> bool:
    return all((folder / part).is_dir() for part in PARTS)


class Store:
    """States by key. A `read_only` store leaves no trace, as a dry run must."""

    def __init__(self, folder: Path | str | None = None, *, read_only: bool = False) -> None:
        self.folder = Path(folder or default_folder()).absolute()
        self.read_only = read_only
        self._entries = self.folder / "entries"
        if not read_only:
            check_unshared(self.folder)
            # The user may have named a folder that is shared, such as /tmp: its mode is not ours.
            if not self.folder.is_dir() or not any(self.folder.iterdir()):
                marked_private(self.folder)
            for part in PARTS:
                private_folder(self.folder / part)

    def require_locks(self) -> None:
        """Refuse now a folder in which `computing` would fail, or would wait for ever."""
        if not has_locks(self.folder / "locks"):
            raise InputError(
                f"{self.folder}: this file system cannot lock files, and the cache needs locks to "
                "keep runs apart. Name a folder on another file system with --cache"
            )

    def __contains__(self, key: object) -> bool:
        return self._path(str(key)).exists()

    def load(self, key: str) -> State:
        """The state under `key`, or `Damaged`. Such an entry is removed, to be computed again."""
        try:
            return states.read(self._path(key))
        except states.Damaged:
            self.discard(key)
            raise

    def header(self, key: str) -> states.Header | None:
        """The digest and note of an entry, without its content. None if there is no sound one."""
        if key not in self:
            return None
        try:
            return states.read_header(self._path(key))
        except states.Damaged:
            self.discard(key)
            return None

    def save(self, key: str, state: State, note: Mapping[str, Any] | None = None) -> None:
        """Store `state`, whole or not at all."""
        if not self.read_only:
            states.write(state, self._path(key), note)

    def discard(self, key: str) -> None:
        if not self.read_only:
            self._path(key).unlink(missing_ok=True)

    def touch(self, key: str) -> None:
        """Mark an entry as in use, which is what pruning goes by."""
        if not self.read_only:
            with suppress(FileNotFoundError):
                os.utime(self._path(key))

    def remember(self, key: str, compute: Callable[[], T], stage: str = "data") -> T:
        """The stored state, computed first if need be."""
        with suppress(states.Damaged):
            stored: T = self.load(key)
            self.touch(key)
            return stored
        state = compute()
        self.save(key, state, {"stage": stage})
        return state

    @contextmanager
    def computing(self, key: str) -> Iterator[None]:
        """Wait until nobody else computes `key`. A lock ends with its process, however it dies."""
        path = self.folder / "locks" / key
        with FileLock(path):
            try:
                yield
            finally:
                # Whoever waits on the removed file looks for the finished entry first.
                with suppress(OSError):
                    path.unlink()

    def is_computing(self, key: str) -> bool:
        """Only a hint, since a run that is killed leaves its lock's file behind."""
        return (self.folder / "locks" / key).exists()

    def checkpoints(self, key: str, origins: Origins | None = None) -> CheckpointFolder:
        """The checkpoints of one run of training."""
        return CheckpointFolder(self.folder / "checkpoints" / key, origins)

    def journal(self, key: str, origins: Origins | None = None) -> JournalFolder:
        """The finished batches of one task. They are cleared with its checkpoints."""
        return JournalFolder(self.folder / "checkpoints" / key, origins)

    @contextmanager
    def witness(self) -> Iterator[str]:
        """The name of a new file here, by which another machine shows that it shares the folder."""
        with tempfile.NamedTemporaryFile(dir=self.folder / "locks") as file:
            yield f"locks/{Path(file.name).name}"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder for the time being. If a run is killed, pruning clears it."""
        with tempfile.TemporaryDirectory(dir=self._entries, prefix=states.SCRATCH) as folder:
            yield Path(folder)

    def _path(self, key: str) -> Path:
        return self._entries / f"{key}.safetensors"
