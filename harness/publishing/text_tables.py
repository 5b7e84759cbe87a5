"""A board as Markdown, CSV and LaTeX. In each, a method's name stays text."""

import csv
import html
import io
import re
from collections.abc import Callable
from typing import Any

from ..console.text import printable
from ..results.boards import Board, Standing
from ..results.columns import FEW, Column, Value, board_columns
from ..results.figures import NOT_MEASURED, number, with_spread
from ..results.model import KINDS

MISSING = "NA"
PAGE_OF_ROWS = 40
LATEX = {
    **{each: f"\\{each}" for each in "&%$#_{}"},
    **{each: f"{{{each}}}" for each in "[]-,!?"},  # Else they are options, or join in ligatures.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}


def as_csv(board: Board) -> str:
    """Every figure in full, for programs and spreadsheets."""
    columns = board_columns(board, every_metric=True)
    records = [_record(board, columns, standing) for standing in board.standings]
    file = io.StringIO()
    lines = [list(records[0]), *(record.values() for record in records)]
    csv.writer(file, lineterminator="\n").writerows(map(csv_cell, line) for line in lines)
    return file.getvalue()


def as_markdown(board: Board) -> str:
    headings, methods, controls = _cells(board, _markdown, str)
    rule = ["---"] * 4 + ["---:"] * (len(headings) - 4)
    apart = [["", "**Controls**", *[""] * (len(headings) - 2)]] if controls else []
    lines = [f"| {' | '.join(line)} |" for line in [headings, rule, *methods, *apart, *controls]]
    return "\n".join([_caption(board, _markdown), "", *lines, ""])


def as_latex(board: Board) -> str:
    """It needs booktabs, graphicx and, past a page of rows, longtable."""

    def figure(text: str) -> str:
        return text.replace("-", "$-$").replace("±", r"$\pm$").replace("%", r"\%")

    headings, methods, controls = _cells(board, _latex, figure)
    head, body, apart = (
        [" & ".join(line) + r" \\" for line in lines] for lines in ([headings], methods, controls)
    )
    columns = "llll" + "r" * (len(headings) - 4)
    caption = "\\caption{" + _caption(board, _latex).replace("±", r"$\pm$") + "}"
    head = [r"\toprule", *head, r"\midrule"]
    body += [*([r"\midrule"] if body and apart else []), *apart, r"\bottomrule"]
    if len(board.standings) > PAGE_OF_ROWS:
        begin = [
            r"% \usepackage{booktabs,longtable}",
            r"\begingroup\tiny\setlength{\tabcolsep}{2pt}",
        ]
        begin += [rf"\begin{{longtable}}{{{columns}}}", caption + r" \\"]
        lines = [*begin, *head, r"\endfirsthead", *head, r"\endhead", *body]
        return "\n".join([*lines, r"\end{longtable}", r"\endgroup", ""])
    begin = [r"% \usepackage{booktabs,graphicx}", r"\begin{table*}", caption, r"\centering"]
    begin += [r"\resizebox{\linewidth}{!}{%", rf"\begin{{tabular}}{{{columns}}}"]
    return "\n".join([*begin, *head, *body, r"\end{tabular}}", r"\end{table*}", ""])


WRITERS = {"md": as_markdown, "csv": as_csv, "tex": as_latex}


def _caption(board: Board, text: Callable[[str], str]) -> str:
    table = board.table
    unranked = dict.fromkeys(reason for each in board.methods for reason in each.unranked)
    notes = [*table.limits, *filter(None, [board.floor]), *table.cautions, *table.epsilon_notes]
    notes += [f"Barred from a rank: {reason}." for reason in unranked]
    notes += [f"Note: {each}" for each in table.notes]
    notes += [f"Data: {each}" for each in table.credits]
    return (
        f"{board.title}. {text(table.title)}. A higher {board.heading}, lower leaks and a lower "
        f"FID are better. Brackets hold {text('95%')} intervals over patients, and ± is the "
        f"deviation over seeds. A rank with = is tied, and + follows it if no other row is clearly "
        f"both more private and more realistic. {text('*')} marks a leak that was found, "
        "and ! an inverted one." + "".join(f" {text(note)}" for note in notes)
    )


def _cells(
    board: Board, text: Callable[[str], str], figure: Callable[[str], str]
) -> tuple[list[str], list[list[str]], list[list[str]]]:
    """Headings, methods and controls. `text` escapes names, and `figure` sets numbers."""

    def written(column: Column, standing: Standing) -> str:
        cell = column.cell(standing)
        if isinstance(cell, Value):
            return text(cell.text)
        if cell.figure is None:
            return NOT_MEASURED
        mean = figure(with_spread(cell.figure, column.form))
        if column.kind == "mean":
            return mean
        bounds = f"[{number(cell.figure.low)}, {number(cell.figure.high)}]"
        return f"{mean}{text(cell.mark)} {figure(bounds)}"

    def line(standing: Standing) -> list[str]:
        return [
            standing.place + "+" * standing.unbeaten
            or ("" if standing.entry.control else "no rank"),
            *map(text, standing.entry.labels.values()),
            *(written(column, standing) for column in columns),
        ]

    columns = board_columns(board)
    headings = ["Rank", *map(str.capitalize, KINDS), *(column.heading for column in columns)]
    return [*map(text, headings)], [*map(line, board.methods)], [*map(line, board.controls)]


def _record(board: Board, columns: list[Column], standing: Standing) -> dict[str, Any]:
    entry, data = standing.entry, board.table.protocol.data
    best, worst = standing.places or (None, None)
    record: dict[str, Any] = {"rank_best": best, "rank_worst": worst, **entry.labels}
    record["control"] = entry.control
    for column in columns:
        record |= _fields(column, standing)
        if column.key in ("delta", "epsilon_lower") and "epsilon" in record:
            record["epsilon_void"] = record.pop("epsilon_void")  # It follows the three figures.
    return record | {
        "unranked": "; ".join(standing.unranked),
        "phantom": data.phantom,
        "patient_level": data.patient_level,
        "unbeaten": standing.unbeaten,
        "trained_elsewhere": entry.trained_elsewhere,
        **({"lpips_network": board.table.lpips_trunk} if board.table.lpips_trunk else {}),
    }


def _fields(column: Column, standing: Standing) -> dict[str, Any]:
    name, cell = column.key, column.cell(standing)
    if isinstance(cell, Value):
        return {name: cell.number, **({"epsilon_void": cell.note} if name == "epsilon" else {})}
    bounds = {} if column.kind == "mean" else {"_low": "low", "_high": "high"}
    parts = {"": "value", **bounds, "_sd": "deviation"}
    fields = {name + end: cell.figure and getattr(cell.figure, part) for end, part in parts.items()}
    if column.kind == "leak" and name not in FEW:  # Those have an interval, and no test.
        fields[f"{name}_found"] = cell.figure and bool(cell.mark)
    return fields


def csv_cell(value: object) -> object:
    """A value that no spreadsheet takes for a formula."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if not isinstance(value, str):
        return MISSING if value is None else value
    # Some spreadsheets split at semicolons, whatever the quotes say.
    return re.sub(r"(^|;)(?=\s*[=+\-@])", r"\1'", printable(value))


def _markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|~$:@!]|(?<=www)\.", r"\\\g<0>", printable(text), flags=re.I)
    return html.escape(escaped, quote=False)


def _latex(text: str) -> str:
    return "".join(LATEX.get(each, each) for each in printable(text))
