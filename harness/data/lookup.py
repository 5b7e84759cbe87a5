"""Finding the file that a table names, as public sets name them."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from ..cache.digests import walk
from ..errors import InputError
from .readers import ALL_ENDINGS, without_ending


class Files:
    """Those under the folder of a table."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, cell: str) -> Path:
        """A path from the folder or from its parent, or else the name of just one file under it.

        A bare name may lack its ending.
        """
        name = cell.replace("\\", "/")
        path, (first, _, rest) = self.folder / name, name.partition("/")
        if path.is_file():
            return path
        if first == self.folder.resolve().name and (self.folder / rest).is_file():
            return self.folder / rest
        found = [] if rest else self._by_name.get(name, [])
        if len(found) > 1:
            raise InputError(f"{name} could be {found[0]} or {found[1]}. Give its whole path")
        if not found:
            raise InputError(f"{path}: no such file")
        return found[0]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for folder, names in walk(self.folder):
            for name in (each for each in names if each.lower().endswith(ALL_ENDINGS)):
                found[name].append(folder / name)
                found[without_ending(name)].append(folder / name)
        return {name: sorted(paths) for name, paths in found.items()}
