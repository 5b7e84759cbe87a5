"""What a stored result was made with, beyond what its key holds.

Each entry and each checkpoint carries a note of its inputs' digests, of the libraries' versions,
and of any code that was only found as it ran. A result inherits the last two from its inputs.
"""

import platform
import time
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .code import LIBRARIES
from .loaded import present_digest, ran_beyond

DISTRIBUTION = "generator-privacy-harness"

Note = Mapping[str, Any]


@dataclass(frozen=True)
class Foreign:
    """What a key holds of the code of a plugin that is not built in."""

    parts: frozenset[str]
    imports_by_name: bool
    place: str
    """A digest of where it is run from. From elsewhere, one name may lead to another file."""


class Origins:
    """Those of one task's result, gathered while it is computed."""

    def __init__(self, plugins: Iterable[Foreign] = ()) -> None:
        self.plugins = list(plugins)
        self._inputs: dict[str, str] = {}
        self._inherited: list[Note] = []
        self._began, self._has_saved = time.monotonic(), False
        self.resumed_seconds = 0.0
        """What the unfinished work that this task goes on from had taken."""

    def add_input(self, key: str, digest: str, note: Note) -> None:
        self._inputs[key] = digest
        self._inherited.append(note)

    def adopt(self, note: Note) -> bool:
        """Whether unfinished work with this note may be continued. If so, it becomes an origin."""
        places = {*(each.place for each in self.plugins), *self.note()["loaded"]}
        usable = note.get("inputs", {}) == self._inputs and is_current(note, places)
        if usable:
            self._inherited.append(note)
            if not self._has_saved:  # After that, it may be this call's own.
                self.resumed_seconds = max(self.resumed_seconds, note.get("seconds", 0.0))
        return usable

    def unfinished_note(self) -> dict[str, Any]:
        self._has_saved = True
        return {**self.note(), "seconds": self.resumed_seconds + time.monotonic() - self._began}

    def note(self) -> dict[str, Any]:
        loaded: dict[str, dict[str, str]] = {}
        parts = {part for each in self.plugins for part in each.parts}
        own = {each.place: ran_beyond(parts, each.imports_by_name) for each in self.plugins}
        for found in [own, *(note.get("loaded", {}) for note in self._inherited)]:
            for place, files in found.items():
                if files:
                    loaded.setdefault(place, {}).update(files)
        here = {"versions": {name: [each] for name, each in installed_versions().items()}}
        versions = _versions([here, *self._inherited])
        return {"inputs": dict(self._inputs), "versions": versions, "loaded": loaded}


def is_current(note: Note, places: Container[str]) -> bool:
    """Whether the code that was found as a result was computed is still the code that would run."""
    return all(
        place in places and present_digest(Path(file)) == digest
        for place, files in note.get("loaded", {}).items()
        for file, digest in files.items()
    )


def found_code(notes: Iterable[Note]) -> dict[str, list[str]]:
    """By a plugin's place, the digests of the code that was only found as results were made."""
    found: dict[str, set[str]] = {}
    for note in notes:
        for place, files in note.get("loaded", {}).items():
            found.setdefault(place, set()).update(files.values())
    return {place: sorted(digests) for place, digests in found.items()}


@cache
def installed_versions() -> dict[str, str]:
    packages = {name: version(name) for name in (DISTRIBUTION, *LIBRARIES)}
    return {"python": platform.python_version(), **packages}


def versions_behind(notes: Iterable[Note]) -> dict[str, str]:
    """The versions that computed some results. Where there were several, all are named."""
    return {name: " and ".join(found) for name, found in _versions(notes).items()}


def _versions(notes: Iterable[Note]) -> dict[str, list[str]]:
    found: dict[str, set[str]] = {}
    for note in notes:
        for name, versions in note.get("versions", {}).items():
            found.setdefault(name, set()).update(versions)
    return {name: sorted(versions) for name, versions in found.items()}
