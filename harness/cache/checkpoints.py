"""Unfinished work that outlives a process: a training's state, and the batches done so far."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..contracts.record import State
from ..errors import ContractError
from . import state as states
from .digests import key
from .origins import Origins


class _Folder:
    """Work that was done with other inputs or other code than the `origins` is passed over."""

    def __init__(self, folder: Path, origins: Origins | None = None) -> None:
        self.folder, self.origins = folder, origins

    def _read(self, path: Path) -> State:
        if self.origins and not self.origins.adopt(states.read_header(path).note):
            raise states.Damaged("it was made from something else")
        return states.read(path)

    def _write(self, state: State, path: Path) -> None:
        states.write(state, path, self.origins.unfinished_note() if self.origins else None)


class CheckpointFolder(_Folder):
    """One file for each step that is kept."""

    def __init__(self, folder: Path, origins: Origins | None = None, prefix: str = "") -> None:
        super().__init__(folder, origins)
        self._prefix = prefix
        self._previous: Path | None = None

    def latest(self, at_most: int) -> tuple[int, State] | None:
        names = (path.stem for path in self.folder.glob(f"{self._prefix}[0-9]*.safetensors"))
        own = (name.removeprefix(self._prefix) for name in names)
        for step in sorted((int(name) for name in own if name.isdigit()), reverse=True):
            if step <= at_most:
                with suppress(states.Damaged):
                    return step, self._read(self._path(step))
        return None

    def save(self, step: int, state: State) -> None:
        path = self._path(step)
        self._write(state, path)
        if self._previous and self._previous != path:
            self._previous.unlink(missing_ok=True)
        self._previous = path

    def part(self, name: str) -> "CheckpointFolder":
        return CheckpointFolder(self.folder, self.origins, f"{key(self._prefix, name)[:16]}-")

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, step: int) -> Path:
        return self.folder / f"{self._prefix}{step}.safetensors"


class JournalFolder(_Folder):
    """One file for each stretch of batches, named for the example that it starts at."""

    def __init__(self, folder: Path, origins: Origins | None = None) -> None:
        super().__init__(folder, origins)
        self._names: set[str] = set()

    def replay(self, name: str) -> Iterator[tuple[int, State]]:
        if name in self._names:
            error = ContractError("context.batched was given one name twice in one call")
            error.add_note(f"The name is {name!r}")
            raise error
        self._names.add(name)
        start = 0
        with suppress(states.Damaged):
            while True:
                stretch = self._read(self._path(name, start))
                yield from stretch
                start = stretch[-1][0]

    def append(self, name: str, start: int, stretch: list[tuple[int, State]]) -> None:
        self._write(stretch, self._path(name, start))

    def _path(self, name: str, start: int) -> Path:
        return self.folder / f"{key(name)[:16]}-{start}.batches"
