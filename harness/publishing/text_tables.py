"""A board as Markdown and CSV. In each, a method's name stays text."""

import csv
import html
import io
import re
from collections.abc import Iterable, Sequence

from ..boards.boards import Board, Standing
from ..boards.columns import Column, board_columns
from ..boards.records import key_to, records
from ..console.text import no_formula, printable
from ..results.model import KINDS
from .captions import caption, notes
from .cells import rank_of, written

MISSING = "NA"


def as_csv(
    board: Board,
    standings: Sequence[Standing] | None = None,
    columns: Sequence[Column] | None = None,
) -> str:
    """Every figure in full, for programs and spreadsheets."""
    found = records(board, standings or board.standings, columns)
    return csv_of([list(found[0]), *(record.values() for record in found)])


def csv_key(board: Board) -> str:
    """What each column of `as_csv` means."""
    missing = MISSING, "In any column: it was not measured, or does not apply."
    return csv_of([("column", "meaning"), *key_to(board).items(), missing])


def as_markdown(
    board: Board,
    standings: Sequence[Standing] | None = None,
    columns: Sequence[Column] | None = None,
) -> str:
    shown, columns = standings or board.standings, columns or board_columns(board)
    headings = ["Rank", *map(str.capitalize, KINDS), *(_markdown(x.heading) for x in columns)]
    lines = [headings, ["---"] * 4 + ["---:"] * len(columns)]
    for index, each in enumerate(shown):
        if each.entry.control and not (index and shown[index - 1].entry.control):
            lines.append(["", "**Calibration rows**", *[""] * (len(headings) - 2)])
        cells = (" ".join(filter(None, written(column, each))) for column in columns)
        labels = map(_markdown, each.entry.labels.values())
        lines.append([rank_of(each), *labels, *(cell.replace("*", r"\*") for cell in cells)])
    table = [f"| {' | '.join(line)} |" for line in lines]
    said = _markdown(" ".join(notes(board, shown, columns)))
    return "\n".join([_markdown(caption(board)), "", *table, "", said, ""])


def csv_cell(value: object) -> object:
    """A value that no spreadsheet takes for a formula."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if not isinstance(value, str):
        return MISSING if value is None else value
    return no_formula(printable(value))


def csv_of(lines: Iterable[Iterable[object]]) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(map(csv_cell, line) for line in lines)
    return file.getvalue()


def _markdown(text: str) -> str:
    escaped = re.sub(
        r"^[+\-#]|[\\`*_\[\]|~$:@!]|(?<=www)\.", r"\\\g<0>", printable(text), flags=re.I
    )
    return html.escape(escaped, quote=False)
