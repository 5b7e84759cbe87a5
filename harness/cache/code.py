"""The code that a module runs: its own, and all that it imports, however deep.

Imports are looked up as Python looks them up, so it makes no difference whether a helper lies
beside a plugin, on PYTHONPATH or in a folder that the plugin adds to `sys.path`.
"""

import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from .digests import file_digest, key
from .syntax import ParsedFile, parse

OUR_PACKAGES = ("harness", "harness_plugins")
LIBRARIES = ("torch", "numpy", "scipy")
"""Rows record the versions of these, so an upgrade does not throw finished trainings away."""
FACADES = ("harness", "harness.contracts", "harness.runtime", "harness.toolkit")
"""These only hand on other modules' names, so they count by the names that are taken from them."""
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


@dataclass(frozen=True)
class Code:
    digest: str
    parts: frozenset[str]
    """The digest of each file."""
    modules: dict[str, Path]
    imports_by_name: bool
    """If so, it can run more than its `modules`."""


def source_digest(module: str) -> str:
    """The digest of a loaded module's code, and of the code that it imports."""
    return code_of(module).digest


def code_of(*roots: str) -> Code:
    """The code of some loaded modules.

    The standard library and `LIBRARIES` are left out, and so is whatever our own code imports from
    other packages. An installed package that a plugin imports counts with all of its files.
    """
    followed = {name.partition(".")[0] for name in (*roots, *OUR_PACKAGES)}
    modules: dict[str, Path] = {}
    sources: dict[str, ParsedFile] = {}
    waiting, seen = list(roots), set(roots)
    while waiting:
        found: list[str] = []
        for name, file, rest in _on_the_way_to(waiting.pop()):
            top = name.partition(".")[0]
            if file is None or name in sources:
                continue
            if name in FACADES:
                found += _taken_from(name, file, rest)
            elif top not in followed and is_installed(file) and file.name == "__init__.py":
                sources[name] = ParsedFile(_folder_digest(file.parent))
                break
            elif top in followed or not is_installed(file) or name == top:
                modules[name], sources[name] = file, parse(file.read_bytes())
                package = name if file.name == "__init__.py" else name.rpartition(".")[0]
                imports = (_absolute(each, package) for each in sources[name].imports)
                found += [each for each in imports if not is_ours(name) or is_ours(each)]
        waiting += set(found) - seen
        seen.update(found)
    # A plugin file's module is named after its path, which must not count.
    named = sorted(("" if name in roots else name, each.digest) for name, each in sources.items())
    return Code(
        key(named),
        frozenset(each.digest for each in sources.values()),
        modules,
        any(each.imports_by_name for name, each in sources.items() if not is_ours(name)),
    )


def package_digest(package: str) -> str:
    """The digest of all the code in one of our packages."""
    files = package_folder(package).rglob("*.py")
    return key(sorted(parse(file.read_bytes()).digest for file in files))


@cache
def package_folder(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def is_ours(module: str) -> bool:
    return module.partition(".")[0] in OUR_PACKAGES


def is_installed(file: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts)


def _taken_from(facade: str, file: Path, rest: list[str]) -> Iterator[str]:
    """What the `rest` of a dotted name stands for. An inner facade by itself stands for all."""
    whole = rest == ["*"] or (not rest and facade not in OUR_PACKAGES)
    for own, target in parse(file.read_bytes()).bindings:
        if whole or (rest[:1] == [own] and f"{facade}.{own}" not in FACADES):
            yield _absolute(target, facade)


def _on_the_way_to(dotted: str) -> Iterator[tuple[str, Path | None, list[str]]]:
    """Each module that importing `dotted` runs, its file, and the rest of the name."""
    parts = dotted.split(".")
    folders: list[str] = []
    if not parts[0] or parts[0] in (*LIBRARIES, "__main__"):
        return
    for count, part in enumerate(parts, 1):
        name, origin = ".".join(parts[:count]), None
        if loaded := getattr(sys.modules.get(name), "__dict__", None):
            origin, folders = loaded.get("__file__"), list(loaded.get("__path__") or ())
        elif name not in sys.modules and (
            spec := PathFinder.find_spec(part, folders)
            if count > 1
            else importlib.util.find_spec(name)
        ):
            origin, folders = spec.origin, list(spec.submodule_search_locations or ())
        else:
            return
        file = _path(origin) if origin and _path(origin).is_file() else None
        if file and _is_standard(file):
            return
        yield name, file, parts[count:]


_path = cache(Path)
"""A plan looks up the same few hundred files many thousand times."""


@cache
def _is_standard(file: Path) -> bool:
    return file.is_relative_to(STANDARD_LIBRARY) and not is_installed(file)


def _absolute(name: str, package: str) -> str:
    try:
        return importlib.util.resolve_name(name, package)
    except ImportError:  # It would fail when it ran, as an attempt in a `try` may.
        return ""


def _folder_digest(folder: Path) -> str:
    files = sorted(folder.rglob("*.py"))
    return key([(file.relative_to(folder).as_posix(), file_digest(file)) for file in files])
