"""Which plugins a name, a file or a package's folder stands for."""

import os
from pathlib import Path

from ..contracts import Plugin
from ..errors import InputError, unknown
from ..suites.registry import Registry
from ..suites.settings import A_FILE

Unusable = tuple[str, str]
"""A file or a package, and why no class came from it."""


def classes_of(target: str | Path) -> list[type[Plugin] | Unusable]:
    """A name goes before a folder of that name, which `harness new` makes."""
    path, installed = Path(target), Registry()
    if isinstance(target, str):
        named = [each.cls for (_, name), each in installed.plugins.items() if name == target]
        if named:
            return [*named]
    files = [path] if path.is_file() else sorted(filter(_registers, path.glob("*.py")))
    if files:
        return [each for file in files for each in _of_file(file)]
    if path.suffix == ".py" or len(path.parts) > 1 or path.is_dir():
        cause = "no Python file in it defines register_plugins" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {cause}")
    packages = str(target), f"harness-{target}"
    if broken := [
        (each.origin, each.cause) for each in installed.broken if each.origin in packages
    ]:
        return [*broken]
    message = unknown("plugin", str(target), {name for _, name in installed.plugins})
    if installed.broken:
        message += ". It may be in a broken package: see `harness plugins`"
    raise InputError(message)


def _registers(file: Path) -> bool:
    return b"def register_plugins" in file.read_bytes()


def _of_file(file: Path) -> list[type[Plugin] | Unusable]:
    try:
        return [each.cls for each in Registry([file]).plugins.values() if each.package == A_FILE]
    except InputError as error:
        return [(file.name, str(error).removeprefix(f"{os.path.realpath(file)}: "))]
