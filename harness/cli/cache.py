"""`harness cache`."""

from collections import defaultdict
from typing import Annotated

import typer

from ..errors import InputError
from ..runtime.options import Cache, terminal

DEFAULT_DAYS = 30
GB = 10**9

cache = typer.Typer(rich_markup_mode=None)


@cache.callback(invoke_without_command=True)
def show(context: typer.Context, cache: Cache = None) -> None:
    """Show the size of the cache of finished work, or make it smaller."""
    context.obj = cache
    if context.invoked_subcommand:
        return
    from rich.filesize import decimal
    from rich.table import Table

    from ..cache.store import Store
    from ..cache.upkeep import contents
    from ..console.text import plain

    sizes = defaultdict(list)
    for item in contents(cache):
        sizes[item.stage].append(item.size)
    table = Table(box=None, pad_edge=False)
    table.add_column("stage")
    for heading in ("entries", "size"):
        table.add_column(heading, justify="right")
    for stage, each in sorted(sizes.items(), key=lambda pair: -sum(pair[1])):
        table.add_row(plain(stage), str(len(each)), decimal(sum(each)))
    console, total = terminal(), sum(map(sum, sizes.values()))
    if sizes:
        console.print(table)
    folder = Store(cache, read_only=True).folder
    console.print(plain(f"{decimal(total)} in {folder}"), soft_wrap=True)


@cache.command()
def prune(
    context: typer.Context,
    cache: Cache = None,
    older_than: Annotated[
        float | None,
        typer.Option(
            metavar="DAYS",
            help="Remove what no run has used for this many days. If no option is given, that is "
            f"{DEFAULT_DAYS} days.",
        ),
    ] = None,
    max_size: Annotated[
        float | None,
        typer.Option(
            metavar="GB", help="Remove what was used least recently, until the cache is this small."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Remove everything.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say how much would be removed, and remove nothing.")
    ] = False,
) -> None:
    """Remove entries from the cache. A later run computes them again if it needs them."""
    from rich.filesize import decimal

    from ..cache.upkeep import contents, remove, to_prune
    from ..console.text import counted

    for name, value in {"--older-than": older_than, "--max-size": max_size}.items():
        if value is not None and not value >= 0:
            raise InputError(f"{name} must be 0 or more, not {value:g}")
    if older_than is None and max_size is None:
        older_than = DEFAULT_DAYS
    items = contents(cache or context.obj)
    chosen = items if everything else to_prune(items, older_than, max_size and max_size * GB)
    if not dry_run:
        for item in chosen:
            remove(item)
    freed = sum(item.size for item in chosen)
    left = sum(item.size for item in items) - freed
    verb = "Would remove" if dry_run else "Removed"
    entries = counted(len(chosen), "entry", "entries")
    print(f"{verb} {entries} ({decimal(freed)}), leaving {decimal(left)}")
