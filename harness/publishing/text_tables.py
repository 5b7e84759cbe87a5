"""A board as Markdown, CSV and LaTeX. In each, a method's name stays text."""

import csv
import html
import io
import re
from collections.abc import Callable
from typing import Any

from ..report.text import printable
from ..utility.headings import SCORES
from .boards import Board, Standing
from .entries import KINDS, Figure
from .numbers import METRICS, NOT_MEASURED, number, with_spread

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
    records = [_record(board, standing) for standing in board.standings]
    file = io.StringIO()
    lines = [list(records[0]), *(record.values() for record in records)]
    csv.writer(file, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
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
    notes = [*table.epsilon_notes, *(f"Barred from a rank: {reason}." for reason in unranked)]
    notes += [f"Note: {each}" for each in table.notes]
    notes += [f"Data: {each}" for each in table.credits]
    return (
        f"{board.title}. {text(table.title)}. A higher {board.heading}, lower leaks and a lower "
        f"FID are better. Brackets hold {text('95%')} intervals over patients, and ± is the "
        f"deviation over seeds. A rank with = is tied. {text('*')} marks a leak that was found, "
        "and ! an inverted one. A low leak is no guarantee of anonymity."
        + (f" In this data {text(table.caution)}." if table.caution else "")
        + "".join(f" {text(note)}" for note in notes)
    )


def _cells(
    board: Board, text: Callable[[str], str], figure: Callable[[str], str]
) -> tuple[list[str], list[list[str]], list[list[str]]]:
    """Headings, methods and controls. `text` escapes names, and `figure` sets numbers."""

    def bounded(found: Figure | None, mark: str = "") -> str:
        if found is None:
            return NOT_MEASURED
        bounds = f"[{number(found.low)}, {number(found.high)}]"
        return f"{figure(with_spread(found, '.2f'))}{text(mark)} {figure(bounds)}"

    def line(standing: Standing) -> list[str]:
        entry = standing.entry
        return [
            standing.place or ("" if entry.control else "no rank"),
            *map(text, entry.labels.values()),
            bounded(standing.score),
            number(standing.worst),
            *(bounded(entry.attack(name), entry.mark(name)) for name in board.attacks),
            number(entry.duplicates, "d"),
            *(text(entry.epsilon(name).text) for name in board.epsilons),
            *(
                figure(with_spread(entry.metric(space, "fid"), ".1f"))
                for space in board.table.spaces
            ),
            *(figure(with_spread(entry.utility(name), SCORES[name][1])) for name in board.uses),
            str(len(entry.trials)),
        ]

    headings = ["Rank", *map(str.capitalize, KINDS), board.heading, "Worst leak"]
    headings += [*board.attacks.values(), "Duplicates", *board.epsilons.values()]
    headings += [*(f"FID {space}" for space in board.table.spaces)]
    headings += [*(SCORES[name][0] for name in board.uses), "Seeds"]
    return [*map(text, headings)], [*map(line, board.methods)], [*map(line, board.controls)]


def _record(board: Board, standing: Standing) -> dict[str, Any]:
    def parts(name: str, figure: Figure | None, *bounds: str) -> dict[str, Any]:
        columns = {"": "value", **{f"_{each}": each for each in bounds}, "_sd": "deviation"}
        return {name + suffix: figure and getattr(figure, each) for suffix, each in columns.items()}

    entry, data = standing.entry, board.table.protocol["data"]
    best, worst = standing.places or (None, None)
    record: dict[str, Any] = {"rank_best": best, "rank_worst": worst, **entry.labels}
    record["control"] = entry.control
    record |= parts(board.score, standing.score, "low", "high") | {"worst_leak": standing.worst}
    for name in board.attacks:
        record |= parts(f"attack_{name}", entry.attack(name), "low", "high")
        record[f"attack_{name}_found"] = bool(entry.mark(name)) if entry.results(name) else None
    record["duplicates"] = entry.duplicates
    record |= {name: entry.epsilon(name).value for name in board.epsilons}
    if "epsilon" in board.epsilons:
        record["epsilon_void"] = entry.epsilon("epsilon").note
    for space in board.table.spaces:
        for name in METRICS:
            record |= parts(f"{name}_{space}", entry.metric(space, name))
    for name in board.uses:
        record |= parts(name, entry.utility(name))
    return record | {
        "seeds": len(entry.trials),
        "unranked": "; ".join(standing.unranked),
        "phantom": data["phantom"],
        "patient_level": data["patient_level"],
    }


def _csv_cell(value: object) -> object:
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
