"""Unfinished work that outlives a process: a training's state, and the batches done so far."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..contracts.record import State
from ..errors import ContractError
from . import state as states
from .keys import key


class CheckpointFolder:
    """One file for each step that is kept."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._previous: Path | None = None

    def latest(self, at_most: int) -> tuple[int, State] | None:
        steps = [int(path.stem) for path in self.folder.glob("*.safetensors")]
        for step in sorted((step for step in steps if step <= at_most), reverse=True):
            with suppress(states.Damaged):
                return step, states.read(self.folder / f"{step}.safetensors")
        return None

    def save(self, step: int, state: State) -> None:
        path = self.folder / f"{step}.safetensors"
        states.write(state, path)
        if self._previous and self._previous != path:
            self._previous.unlink(missing_ok=True)
        self._previous = path

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class JournalFolder:
    """One file for each stretch of batches, named for the example that it starts at."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._names: set[str] = set()

    def replay(self, name: str) -> Iterator[tuple[int, State]]:
        if name in self._names:
            raise ContractError(f"context.batched was given the name {name!r} twice in one call")
        self._names.add(name)
        start = 0
        with suppress(states.Damaged):
            while True:
                stretch = states.read(self._path(name, start))
                yield from stretch
                start = stretch[-1][0]

    def append(self, name: str, start: int, stretch: list[tuple[int, State]]) -> None:
        states.write(stretch, self._path(name, start))

    def _path(self, name: str, start: int) -> Path:
        return self.folder / f"{key(name)[:16]}-{start}.batches"
