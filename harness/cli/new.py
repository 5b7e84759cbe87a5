"""`harness new`."""

from typing import Annotated

import typer


def new(
    kind: Annotated[str, typer.Argument(help="generator, gate, selector, attack or space.")],
    name: Annotated[str, typer.Argument(help="What suites will call it.")],
) -> None:
    """Write a package with a working plugin and its test, in ./NAME."""
    from ..scaffold import scaffold

    plugin, *others = scaffold(kind, name)
    print(f"Wrote {plugin}, with {', '.join(file.name for file in others)}. Next:\n")
    print(f"  pip install -e ./{name}\n  harness check {name}\n  harness bench {name}/suite.toml")
