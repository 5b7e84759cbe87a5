"""What the cache holds, and making it smaller. Whatever is removed can be computed again."""

import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .state import SCRATCH
from .store import Store

DAY = 24 * 3600
UNFINISHED = "half-written"
OURS = re.compile(r"[0-9a-f]{64}(\.safetensors)?")


@dataclass(frozen=True)
class Item:
    """An entry, the checkpoints of one training, or what a killed process left behind."""

    path: Path
    stage: str
    size: int
    used: float


def contents(folder: Path | None) -> list[Item]:
    """Most recently used first. Files that the harness did not write are not its to list."""
    store, items = Store(folder, read_only=True), []
    for path, stage in _listed(store):
        with suppress(FileNotFoundError):  # A run may be at work.
            files = [each.stat() for each in path.rglob("*") if each.is_file()] or [path.stat()]
            used = max(file.st_mtime for file in files)
            items.append(Item(path, stage, sum(file.st_size for file in files), used))
    return sorted(items, key=lambda item: -item.used)


def _listed(store: Store) -> Iterator[tuple[Path, str]]:
    for path in store.folder.glob("entries/*"):
        if path.name.startswith(SCRATCH):
            yield path, UNFINISHED
        elif OURS.fullmatch(path.name):
            header = store.header(path.stem)
            yield path, header.note.get("stage", "other") if header else "damaged"
    for path in store.folder.glob("checkpoints/*"):
        if OURS.fullmatch(path.name):
            yield path, "checkpoints"


def to_prune(items: Sequence[Item], days: float | None, most_bytes: float | None) -> list[Item]:
    """Of `contents`: leftovers, what was not used for `days`, and the oldest beyond a size."""
    now, total, chosen = time.time(), 0, []
    for item in items:
        age = (now - item.used) / DAY
        # A fresh half-written file may be a live run's.
        leftover = item.stage == "damaged" or (item.stage == UNFINISHED and age > 1 / 24)
        total += 0 if leftover else item.size
        too_much = most_bytes is not None and total > most_bytes
        if leftover or too_much or (days is not None and age >= days):
            chosen.append(item)
    return chosen


def remove(item: Item) -> None:
    with suppress(FileNotFoundError):
        if item.path.is_dir():
            shutil.rmtree(item.path)
        else:
            item.path.unlink()
