"""`harness new`."""

from typing import Annotated

import typer


def new(
    kind: Annotated[
        str, typer.Argument(help="The kind of plugin: generator, gate, selector, attack or space.")
    ],
    name: Annotated[str, typer.Argument(help="The name by which suites will call the plugin.")],
) -> None:
    """Start a plugin of your own, as a package in ./NAME.

    The package holds a small plugin that already works, its test, and a suite that runs it.
    """
    from ..scaffold import scaffold

    plugin, *others = scaffold(kind, name)
    print(f"Wrote {plugin}, with {', '.join(file.name for file in others)}. Next:\n")
    print(f"  pip install -e ./{name}\n  harness check {name}\n  harness bench {name}/suite.toml")
