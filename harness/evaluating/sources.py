"""One set of images, from files or from memory, which can be loaded at any size."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple, Self

from ..contracts import Window
from ..contracts.context import Progress
from ..data.dataset import Dataset
from ..data.entry import FileEntry
from ..data.grids import Grid
from ..data.listing import Listing, list_files
from ..data.load import load
from ..data.options import USUAL, ReadingOptions
from ..data.readers import is_volume, read
from ..data.readers.stack import ReadRequest, Stack
from ..errors import InputError
from .arrays import Shown, display_range, items_of, stack_of

LOOKED_AT = 15


class Reading(NamedTuple):
    """What the user says about how values and files are to be read."""

    window: Window | None = None
    pattern: str = ""
    options: ReadingOptions = USUAL


@dataclass(frozen=True)
class Source:
    path: Path
    """Of an array, the argument's name."""
    listing: Listing
    options: ReadingOptions
    synthetic: bool = False
    shown: Shown | None = None
    """Of an array: the range in which its values lie, if that is a usual one."""

    @classmethod
    def of(
        cls,
        name: str,
        values: Any,
        reading: Reading,
        train: "Source | None" = None,
        synthetic: bool = False,
    ) -> Self:
        """Where its own values leave their range open, it has that of the `train` images."""
        if isinstance(values, str | os.PathLike):
            path, (_, pattern, options) = Path(values).expanduser(), reading
            if synthetic:
                pattern, options = "", replace(options, array="", columns="")
            return cls(path, list_files(path, pattern, options, synthetic), options, synthetic)
        if isinstance(values, list | tuple) and values and isinstance(values[0], str | os.PathLike):
            entries = [FileEntry(Path(each), str(n)) for n, each in enumerate(values)]
            return cls(Path(name), Listing(entries, Counter(), []), reading.options, synthetic)
        items = items_of(values, name)
        is_told = reading.window and reading.window.name == "custom" and items[0].dtype != "uint8"
        like = train.shown if train and not is_told else None
        shown = display_range(items, name, like, synthetic)
        if is_told and not (synthetic and shown and shown.high == 1):
            shown = None
        entries = [
            FileEntry(Path(name), str(n), stack=stack_of(each, shown))
            for n, each in enumerate(items)
        ]
        return cls(Path(name), Listing(entries, Counter(), []), USUAL, synthetic, shown)

    def with_cells(self, column: str, argument: str, values: Any) -> Self:
        """One value for each item, or one text for all, as a manifest's `column` would give it."""
        if values is None:
            return self
        entries = self.listing.entries
        if all(each.name != str(n) for n, each in enumerate(entries)) and not (
            isinstance(values, str) and column == "prompt"
        ):
            raise InputError(
                f"{argument} goes with an array or a list of files. For {self.path}, use a "
                f"manifest with the column {column}"
            )
        if isinstance(values, str):
            values = [values] * (len(entries) if column == "prompt" else 1)
        cells = [_cell(each, argument) for each in _listed(values, argument)]
        if len(cells) != len(entries):
            raise InputError(
                f"{argument} has {len(cells):,} entries, and {self.path} has {len(entries):,}. "
                "Give one for each"
            )
        if column != "prompt" and not all(cells):
            raise InputError(f"{argument} has an empty entry, at index {cells.index('')}")
        changes: Iterable[dict[str, Any]] = ({column: each} for each in cells)
        entries = [replace(entry, **x) for entry, x in zip(entries, changes, strict=True)]
        return replace(self, listing=replace(self.listing, entries=entries))

    @property
    def has_volumes(self) -> bool:
        entries = self.listing.entries
        return all(x.stack.is_volume if x.stack else is_volume(x.path) for x in entries)

    @property
    def in_memory(self) -> bool:
        return bool(self.listing.entries[0].stack)

    def some(self, count: int) -> Self:
        entries = self.listing.entries
        return replace(
            self, listing=replace(self.listing, entries=entries[:: 1 + len(entries) // count])
        )

    def shapes(self, volumes: bool) -> list[tuple[int, ...]]:
        """Those of a few of its images or volumes."""
        return [each if volumes else each[1:] for each in self._sizes(volumes)]

    @property
    def count(self) -> int:
        """About how many images it holds."""
        return len(self.listing.entries) * median_low(each[0] for each in self._sizes(False))

    def shape(self, volumes: bool) -> tuple[int, ...]:
        """The usual one."""
        return tuple(map(median_low, zip(*self.shapes(volumes), strict=True)))

    def loaded(self, grid: Grid, window: Window | None, progress: Progress) -> Dataset:
        if self.in_memory and self.has_volumes != grid.of_volumes:
            kinds = ("images", "volumes")
            raise InputError(
                f"{self.path} holds {kinds[self.has_volumes]}, and {kinds[grid.of_volumes]} are "
                "being compared"
            )
        found = load(
            self.path,
            grid,
            window=window,
            synthetic=self.synthetic,
            progress=progress,
            options=self.options,
            listing=self.listing,
        )
        # Arrays that were in a usual range have been brought to 8 bits on purpose.
        return replace(
            found, warnings=tuple(x for x in found.warnings if not (self.shown and "window" in x))
        )

    def _sizes(self, volumes: bool) -> list[tuple[int, ...]]:
        """For a few of its files: the count of their frames, and a frame's height and width."""
        if volumes not in self._known:
            request = ReadRequest(everything=True, options=self.options, unsliced=volumes)
            stacks = (
                x.stack or read(x.path, request) for x in self.some(LOOKED_AT).listing.entries
            )
            frames = (each.frames for each in stacks if isinstance(each, Stack))
            self._known[volumes] = [(len(each), *each[0].shape[:2]) for each in frames]
        if not self._known[volumes]:
            raise InputError(f"{self.path}: it holds no images")
        return self._known[volumes]

    @cached_property
    def _known(self) -> dict[bool, list[tuple[int, ...]]]:
        return {}


def _listed(values: Any, argument: str) -> list[Any]:
    if not isinstance(values, Iterable) or isinstance(values, dict | set):
        raise InputError(f"{argument} must be a list, with one entry for each image")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _cell(value: Any, argument: str) -> str:
    value = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(value, list | tuple):
        raise InputError(f"{argument} must have one plain value for each image")
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return (
        value.decode(errors="replace")
        if isinstance(value, bytes)
        else str("" if value is None else value)
    )
