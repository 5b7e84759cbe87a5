"""The files of code that this process really ran, while it imported or called a plugin.

Reading a plugin's imports finds most of its code. It cannot find a module whose name is computed,
a file that is run by its path, or a folder that joins `sys.path` inside a function. Python's audit
hook reports each of those as it runs.
"""

import importlib
import sys
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from .code import LIBRARIES, STANDARD_LIBRARY, Code, is_installed, is_ours, package_folder
from .syntax import parse

_ran: dict[Path, bytes] = {}
"""Each file, as it was when it ran."""
_unforeseen: set[Path] = set()
"""Those of them that no import statement of the plugin led to."""
_joined: set[str] = set()
"""The folders that were added to `sys.path` for plugin files."""
_watches: list[tuple[float, set[Path]]] = []


@contextmanager
def watching(foreseen: Callable[[], Container[str]] | None = None) -> Iterator[None]:
    """Note what runs inside. `foreseen` then gives the digests of the files that were expected.

    Without it all are expected, as they are of the built-in plugins.
    """
    _add_hook()
    files: set[Path] = set()
    _watches.append((time.time(), files))
    try:
        yield
    finally:
        _watches.pop()
        if foreseen and files:
            expected = foreseen()
            _unforeseen.update(file for file in files if parse(_ran[file]).digest not in expected)


def ran_beyond(parts: Container[str], imports_by_name: bool) -> dict[str, str]:
    """The files that a plugin may have run besides the `parts` of its code, with their digests.

    Python runs a module only for the first who imports it, so this includes other plugins' finds.
    """
    running = {file for _, files in _watches for file in files}
    return {
        str(file): digest
        for file, content in _ran.items()
        if imports_by_name or file in _unforeseen or file in running
        if not _is_built_in(file) and (digest := parse(content).digest) not in parts
    }


def present_digest(file: Path) -> str | None:
    """The digest of a file's code as it is now. None if it is gone."""
    content = _content(file)
    return None if content is None else parse(content).digest


def forget_edited() -> None:
    """If a plugin's file was edited since it ran, let all plugins be imported afresh.

    In a notebook, the old code would otherwise run, and be stored under the new code's key.
    """
    if _watches:
        return
    edited = [file for file, content in _ran.items() if _content(file) != content]
    if edited:
        _forget(set(_ran) if any(map(_is_built_in, edited)) else _strangers())


def import_from(folders: Sequence[str]) -> None:
    """Let plugin files import from their own folders, and not from those of an earlier run."""
    if folders and not _watches and _joined - {*folders}:
        sys.path[:] = [each for each in sys.path if each not in _joined]
        _joined.clear()
        _forget(_strangers())
    for folder in folders:
        if folder not in sys.path:
            sys.path.append(folder)
            _joined.add(folder)


def forget_unwatched(code: Code) -> bool:
    """Forget a plugin that uses a module which the user imported, and may have edited since."""
    started = psutil.Process().create_time()
    own = {name: file.absolute() for name, file in code.modules.items() if not is_ours(name)}
    doubtful = any(
        name in sys.modules and file not in _ran and file.stat().st_mtime > started
        for name, file in own.items()
        if _is_watched(file)
    )
    if doubtful:
        _forget(set(own.values()))
    return doubtful


def _is_built_in(file: Path) -> bool:
    return file.is_relative_to(package_folder("harness_plugins"))


def _strangers() -> set[Path]:
    return {file for file in _ran if not _is_built_in(file)}


def _content(file: Path) -> bytes | None:
    with suppress(OSError):
        return file.read_bytes()
    return None


def _forget(files: set[Path]) -> None:
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and Path(file).absolute() in files:
            del sys.modules[name]
    for file in files:
        _ran.pop(file, None)
    _unforeseen.difference_update(files)
    importlib.invalidate_caches()


@cache
def _add_hook() -> None:
    _libraries()
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "exec" or not _watches:
        return
    name = getattr(arguments[0], "co_filename", "")
    if name == "<string>":  # Each method of each dataclass is made so.
        return
    file, (began, files) = Path(name).absolute(), _watches[-1]
    with suppress(OSError, ValueError):
        # A file that was written during the call was generated by it, as torch's templates are.
        if _is_watched(file) and not began <= file.stat().st_mtime <= time.time():
            _ran[file] = file.read_bytes()
            files.add(file)


def _is_watched(file: Path) -> bool:
    compiled = any(part.startswith("torchinductor") for part in file.parts)
    return not (compiled or is_installed(file) or any(map(file.is_relative_to, _libraries())))


@cache
def _libraries() -> list[Path]:
    return [STANDARD_LIBRARY, *map(package_folder, ["harness", *LIBRARIES])]
