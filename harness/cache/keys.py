"""Digests of what a result depends on: values, files and code."""

import ast
import hashlib
import importlib.util
import json
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

OUR_PACKAGES = ("harness", "harness_plugins")


def key(*parts: object) -> str:
    """The digest of plain values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_digest(path: Path) -> str:
    """The digest of a file, or of a folder's files with their names inside it."""
    if path.is_file():
        return file_digest(path)
    files = (file for file in path.rglob("*") if file.is_file())
    return key(sorted((file.relative_to(path).as_posix(), file_digest(file)) for file in files))


def source_digest(module_name: str) -> str:
    """The digest of a module's code and of all first-party code that it imports, however deep.

    First-party means the harness, the module's own package and, outside site-packages, the modules
    that lie beside it. Comments, docstrings and layout are left out.
    """
    module = sys.modules[module_name]
    start = Path(module.__file__ or "")
    depth = len(module.__package__.split(".")) if module.__package__ else 0
    root, own = start.parents[depth], module_name.partition(".")[0]
    codes: dict[Path, str] = {}
    waiting = [start]
    while waiting:
        file = waiting.pop()
        if file not in codes:
            codes[file], imports = _parse(file.read_bytes())
            for level, name in imports:
                waiting += _files(file, level, name, root, own)
    return key(codes.pop(start), sorted(codes.values()))


def package_digest(package: str) -> str:
    """The same of all the code in one of our packages."""
    files = _our_folder(package).rglob("*.py")
    return key(sorted(_parse(file.read_bytes())[0] for file in files))


def _files(importer: Path, level: int, name: str, root: Path, own: str) -> list[Path]:
    parts = name.split(".") if name else []
    if level:
        base = importer.parents[level - 1]
    elif parts[0] in OUR_PACKAGES:
        base, parts = _our_folder(parts[0]), parts[1:]
    elif parts[0] == own or not root.name.endswith("-packages"):
        base = root
    else:
        return []
    target = base.joinpath(*parts)
    files = [target / "__init__.py", *([target.with_suffix(".py")] if parts else [])]
    return [file for file in files if file.is_file()]


@lru_cache
def _our_folder(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


@lru_cache(maxsize=1024)
def _parse(source: bytes) -> tuple[str, tuple[tuple[int, str], ...]]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
    return ast.unparse(tree), tuple(_imports(tree))


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.level, node.module or ""
            prefix = f"{node.module}." if node.module else ""
            yield from ((node.level, prefix + alias.name) for alias in node.names)
