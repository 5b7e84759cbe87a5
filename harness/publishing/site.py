"""Every file of a site, from its tables. The same results give the same bytes."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..console.text import file_name, printable
from ..results.boards import Board, boards
from ..results.classifiers import classifiers
from ..results.columns import board_columns, metrics_of
from ..results.entries import Entry, mark
from ..results.figures import Figure, interval, number, with_spread
from ..results.model import KINDS
from ..results.segmenters import USES, segmenters
from ..results.tables import NO_GUARANTEE, Table
from .growth import growth_plots
from .heat_map import heat_maps
from .pareto import pareto_plot
from .reproduce import recipe
from .text_tables import WRITERS


def build_site(
    tables: Sequence[Table], title: str, samples: Mapping[Entry, bytes] = {}
) -> dict[str, bytes]:
    """By path. With several tables, the names of each one's files begin with its own."""
    templates = _templates()
    files: dict[str, str] = {".nojekyll": ""}
    sections = []
    for table in tables:
        prefix, both = f"{table.name}-" if tables[1:] else "", boards(table)
        sections.append((table, [_board(each, prefix, templates, files) for each in both]))
        standings = [{each.entry: each for each in board.standings} for board in both]
        for entry in table.entries:
            made = recipe(entry)
            files[f"rows/{entry.page}.toml"] = made.suite
            files[f"rows/{entry.page}.html"] = templates.get_template("row.html").render(
                title=title,
                table=table,
                entry=entry,
                standings=[
                    (board, each[entry]) for board, each in zip(both, standings, strict=True)
                ],
                recipe=made,
                samples=entry in samples,
            )
    growth, template = [], templates.get_template("growth.svg")
    for count, plot in enumerate(growth_plots(tables), 1):
        path = f"figures/members-{count}-{plot['board'].name}.svg"
        files[path] = template.render(plot, linked=False)
        growth.append((path, Markup(template.render(plot, linked=True))))
    script = templates.get_template("board.js").render()
    files["index.html"] = templates.get_template("index.html").render(
        title=title,
        sections=sections,
        growth=growth,
        no_guarantee=NO_GUARANTEE,
        in_folds=any(table.protocol.folds for table in tables),
        attacks={each.heading: each for table in tables for each in table.attacks.values()},
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    sheets = {f"rows/{entry.page}.png": sheet for entry, sheet in samples.items()}
    return {name: text.encode() for name, text in files.items()} | sheets


def _board(
    board: Board, prefix: str, templates: Environment, files: dict[str, str]
) -> dict[str, Any]:
    """Add a board's tables and figures to `files`, and return its part of the page."""
    stem = prefix + board.name
    downloads = {suffix: f"tables/{stem}.{suffix}" for suffix in WRITERS}
    files |= {path: WRITERS[suffix](board) for suffix, path in downloads.items()}
    plots = [plot for space in board.table.spaces if (plot := pareto_plot(board, space))]
    figures: dict[str, list[tuple[str, Markup]]] = {}
    for kind, drawings, subject in (
        ("pareto", plots, "space"),
        ("heat-map", heat_maps(board), "generator"),
    ):
        template = templates.get_template(f"{kind}.svg")
        for drawing in drawings:
            name = f"figures/{stem}-{kind}-{file_name(drawing[subject]).lower()}"
            while f"{name}.svg" in files:
                name += "-"
            files[f"{name}.svg"] = template.render(drawing, linked=False)
            inline = Markup(template.render(drawing, linked=True))
            figures.setdefault(kind, []).append((f"{name}.svg", inline))
    columns = board_columns(board)
    return {"board": board, "columns": columns, "downloads": downloads, "figures": figures}


def _templates() -> Environment:
    def legible(value: object) -> object:
        return printable(value) if type(value) is str and not value.isprintable() else value

    def setting(value: object) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=legible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    writers = number, interval, with_spread, setting, mark
    environment.filters |= {each.__name__: each for each in writers}
    environment.globals |= {"KINDS": KINDS, "metrics_of": metrics_of, "USES": USES}
    environment.globals |= {"Figure": Figure, "segmenters": segmenters, "classifiers": classifiers}
    return environment
