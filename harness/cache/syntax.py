"""What a Python file says, read without running it: a digest of its code, and what it imports."""

import ast
import hashlib
from collections.abc import Iterator
from typing import NamedTuple

BY_NAME = {"import_module", "__import__"}
MOST_REMEMBERED = 2048


class ParsedFile(NamedTuple):
    """Imports are dotted names. A relative one begins with its dots."""

    digest: str
    """Comments, docstrings and layout do not change it."""
    imports: tuple[str, ...] = ()
    """All that may run, also inside functions, and none that only a type checker reads."""
    bindings: tuple[tuple[str, str], ...] = ()
    """Each name that an import defines, with what it stands for."""
    imports_by_name: bool = False
    """Whether it also imports modules whose names are only known when it runs."""


parsed: dict[str, ParsedFile] = {}
"""By the SHA-256 of the file."""


def parse(content: bytes) -> ParsedFile:
    known_as = hashlib.sha256(content).hexdigest()
    if (source := parsed.get(known_as)) is None:
        if len(parsed) >= MOST_REMEMBERED:
            parsed.clear()
        source = parsed[known_as] = _parse(content)
    return source


def _parse(content: bytes) -> ParsedFile:
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # A compiled extension, for one.
        return ParsedFile(hashlib.sha256(content).hexdigest())
    bindings = dict(_bindings(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
        elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            is_flag = isinstance(node.test, ast.Name | ast.Attribute)
            node.body = [] if is_flag else node.body
    code = ast.unparse(tree)
    return ParsedFile(
        hashlib.sha256(code.encode()).hexdigest(),
        tuple(dict.fromkeys(_imports(tree, bindings))),
        tuple(bindings.items()),
        any(name in code for name in BY_NAME),
    )


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _imported(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
    if isinstance(node, ast.Import):
        return alias.name
    return "." * node.level + (f"{node.module}." if node.module else "") + alias.name


def _bindings(tree: ast.AST) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                plain = isinstance(node, ast.Import) and not alias.asname
                yield name, name if plain else _imported(node, alias)


def _imports(tree: ast.AST, bindings: dict[str, str]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (_imported(node, alias) for alias in node.names)
        elif isinstance(node, ast.Attribute):
            # A package may import a name only when it is used, as `harness.select` is.
            first, *rest = ast.unparse(node).split(".")
            if bindings.get(first, "").startswith("harness") and all(map(str.isidentifier, rest)):
                yield ".".join([bindings[first], *rest])
