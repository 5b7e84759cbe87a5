"""`harness publish`: read, merge, and write or check a site."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NoReturn

from rich.console import Console

from ..console.text import plain, warn
from ..errors import InputError
from ..results.model import Results
from ..results.runs import FILE, Run, as_paths, read_runs
from ..results.tables import Table, tabulate
from .files import check_ours, differences, write_site
from .site import build_site

TITLE = "Privacy leaderboard"

Location = str | Path


def publish(
    results: Location | Iterable[Location],
    *,
    out: Location,
    title: str = TITLE,
    samples: bool = False,
    cache: Location | None = None,
    console: Console | None = None,
) -> Path:
    """Write a static site of results, or of folders that hold them, and return its front page.

    `samples` adds generated images, from the `cache` if that has moved since the run.
    """
    console, out = console or Console(stderr=True), Path(out)
    complain = partial(warn, console)
    check_ours(out)
    tables = _tables(read_runs(as_paths(results), complain))
    sheets = {}
    if samples:
        from .samples import sample_sheets

        entries = [entry for table in tables for entry in table.entries]
        sheets = sample_sheets(entries, Path(cache) if cache else None, complain)
    write_site(build_site(tables, title, sheets), out)
    for table in tables:
        line = f"{table.title}: {len(table.entries)} row(s) from {len(table.runs)} run(s)"
        if table is not tables[0]:
            line += f". Apart from the first table by: {', '.join(table.differences(tables[0]))}"
        console.print(plain(line), soft_wrap=True)
    if any(out.rglob("private")):
        complain(f"{out} holds a private folder, which must not be uploaded with the site")
    return out / "index.html"


def check_site(
    results: Location | Iterable[Location], out: Location, title: str = TITLE
) -> list[str]:
    """How the site in `out` differs from that of these results, which must be whole and sound."""

    def refuse(complaint: str) -> NoReturn:
        raise InputError(complaint)

    return differences(build_site(_tables(read_runs(as_paths(results), refuse)), title), Path(out))


def publish_run(results: Results, out: Path) -> None:
    """The site of one run, beside its results."""
    write_site(build_site(tabulate([Run(results, out / FILE)]), TITLE), out)


def _tables(runs: list[Run]) -> list[Table]:
    if tables := tabulate(runs):
        return tables
    raise InputError(f"{runs[0].path}: it has no rows" if runs else "no results were given")
