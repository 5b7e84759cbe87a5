"""Finding a data set's files, and the one that a table names, as public sets name them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from ..cache.digests import walk
from ..cache.marks import is_private, is_site
from ..errors import InputError
from .readers import ALL_ENDINGS, is_volume, without_ending

CLUTTER = ("__macosx", "thumbs.db", "desktop.ini", "dicomdir", "@eadir")


def is_clutter(name: str) -> bool:
    """Whether a relative path is something that an operating system or a viewer left behind."""
    return any(part.startswith(".") or part.lower() in CLUTTER for part in name.split("/"))


def data_files(root: Path) -> Iterator[Path]:
    """All under a folder, but for what lies in the harness's own: its pictures are not data."""
    for folder, names in walk(root, skip=lambda inner: is_private(inner) or is_site(inner)):
        yield from (folder / name for name in names)


class Files:
    """Those under the folder of a table."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, cell: str) -> Path:
        """A path from the folder or from its parent, or else the name of just one file under it.

        A bare name may lack its ending. What names no file may name a folder.
        """
        name = cell.replace("\\", "/")
        path, (first, _, rest) = self.folder / name, name.partition("/")
        if path.suffix.lower() == ".img" and is_volume(header := path.with_suffix(".hdr")):
            return header
        if path.is_file():
            return path
        if first == self.folder.resolve().name and (self.folder / rest).is_file():
            return self.folder / rest
        found = [] if rest else self._by_name.get(name, [])
        if len(found) > 1:
            raise InputError(f"{name} could be {found[0]} or {found[1]}. Give its whole path")
        if not found and path.is_dir() and path.resolve() != self.folder.resolve():
            return path
        if not found:
            raise InputError(f"{path}: no such file")
        return found[0]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for file in data_files(self.folder):
            if file.name.lower().endswith(ALL_ENDINGS):
                found[file.name].append(file)
                found[without_ending(file.name)].append(file)
        return {name: sorted(paths) for name, paths in found.items()}
