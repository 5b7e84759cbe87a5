"""`harness new`: a small package with a working plugin, its test, and a suite that uses it."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..cache.files import check_empty, write_whole
from ..errors import InputError, unknown
from ..suites.declarations import KINDS
from ..suites.registry import BUILT_IN, Registry, gives_way

NAME = re.compile(r"[A-Za-z]([A-Za-z0-9_-]{0,48}[A-Za-z0-9])?")


def scaffold(kind: str, name: str) -> list[Path]:
    """Write `./name`, and return its files, the plugin's first."""
    kinds = [each.kind for each in KINDS]
    if kind not in kinds:
        raise InputError(unknown("kind", kind, kinds))
    if not NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a package. Use up to 50 letters and digits, with a letter "
            "first, and - or _ between them"
        )
    if (taken := Registry().plugins.get((kind, name))) and not gives_way(taken):
        owner = "a built-in plugin" if taken.origin == BUILT_IN else taken.origin
        raise InputError(f"the {kind} name {name!r} is taken by {owner}")
    folder, words = Path(name), re.split("[-_]+", name)
    check_empty(folder)
    # With its kind, no name can hide a module such as `random`, or a class that it imports.
    module = "_".join([*words, kind]).lower()
    cls = "".join(map(str.capitalize, [*words, kind]))
    templates = Environment(
        loader=PackageLoader(__name__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    files = {f"{module}.py": f"{kind}.py", f"test_{module}.py": "test.py"}
    files |= {each: each for each in ("pyproject.toml", "suite.toml", "README.md")}
    for file, template in files.items():
        text = templates.get_template(f"{template}.jinja").render(
            kind=kind, name=name, module=module, cls=cls
        )
        write_whole(folder / file, text.encode())
    return [folder / file for file in files]
