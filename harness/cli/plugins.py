"""`harness plugins`."""

import dataclasses
import inspect
import json
from typing import Annotated

import typer

from ..runtime.options import PluginFiles, terminal


def plugins(
    name: Annotated[
        str | None, typer.Argument(help="A plugin's name, to show its full description.")
    ] = None,
    plugin: PluginFiles = None,
) -> None:
    """List the installed plugins, with their parameters.

    A plugin is a generator, a gate, a selector, an attack, a space or a data set.
    """
    from rich.console import Group
    from rich.table import Table

    from ..console.text import plain
    from ..errors import InputError, unknown
    from ..suites.declarations import ALL_KINDS
    from ..suites.parameters import defaults
    from ..suites.registry import BUILT_IN, Registry

    registry, console = Registry(plugin or ()), terminal()
    names = {each for _, each in registry.plugins}
    if name is not None and name not in names:
        raise InputError(unknown("plugin", name, names))
    for kind in (each.kind for each in ALL_KINDS):
        table = Table.grid(padding=(0, 2))
        table.add_column(min_width=12, overflow="fold")
        for (of, called), found in sorted(registry.plugins.items()):
            if of != kind or name not in (None, called):
                continue
            paragraphs = inspect.cleandoc(found.cls.__doc__ or "").split("\n\n")
            lines = [plain(" ".join(each.split())) for each in paragraphs[: None if name else 1]]
            parameters = [f"{key}={_shown(value)}" for key, value in defaults(found.cls).items()]
            origin = [] if found.origin == BUILT_IN else [f"(from {found.origin})"]
            if parameters or origin:
                lines.append(plain(" ".join(parameters + origin), "dim"))
            table.add_row(plain(f"  {called}", "cyan"), Group(*lines))
        if table.row_count:
            console.print(plain(f"{kind.capitalize()}s", "bold"), table, "")
    for broken in registry.broken:
        console.print(plain(f"Broken: {broken.origin}: {broken.cause}", "red"))


def _shown(default: object) -> str:
    return "(required)" if default is dataclasses.MISSING else json.dumps(default, default=str)
