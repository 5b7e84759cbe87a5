"""A board as booktabs tables in 8 pt, which fit a column or a page of a two-column article.

Nothing is scaled. Columns that do not fit side by side go to a further table, and so do rows that
do not fit on one page. Lengths are in points.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..boards.boards import Board, Standing
from ..boards.columns import Column, board_columns, main_keys
from ..console.text import printable
from .captions import caption, notes
from .cells import rank_of, written

TableWidth = Literal["column", "page"]

WIDTHS, HEIGHT = {"column": 229, "page": 469}, 520
"""Of LaTeX's own `article` with two columns. Most journals' styles leave more room."""
LINE, GAP, CHARACTER = 9.5, 6, 4.25
"""A line's height, the space between two columns, and a digit's width in Computer Modern."""
LEAST_FOR_NAMES = {"column": 62, "page": 105}
LONGEST_WORD, FLOATS_AT_ONCE = 10, 12
GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
LATEX = {
    **{each: f"\\{each}" for each in "&%$#_{}"},
    **{each: f"{{{each}}}" for each in "[]-,!?*"},  # Else they are options, or join in ligatures.
    **{chr(n): f"$\\{name}$" for n, name in enumerate(GREEK.split(), 0x3B1) if name != "o"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "“": "``",
    "”": "''",
    "±": r"$\pm$",
    "²": "$^2$",
}


class Set(NamedTuple):
    """A column in type. A cell is one line, or two if it has an interval."""

    heading: str
    cells: list[list[str]]
    width: int


def as_latex(
    board: Board,
    standings: Sequence[Standing] | None = None,
    columns: Sequence[Column] | None = None,
    width: TableWidth = "page",
) -> str:
    """By default a page has all columns, and a column has the main ones."""
    shown = standings or board.standings
    usual = [x for x in board_columns(board) if width == "page" or x.key in main_keys(board)]
    columns = columns or usual
    ranks = _set("Rank", [rank_of(each).replace(" to ", "\N{EN DASH}").split() for each in shown])
    figures = [_set(x.heading, [_lines(x, each) for each in shown]) for x in columns]
    said = " ".join(notes(board, shown, columns))
    floats: list[str] = []
    for panel in _panels(figures, WIDTHS[width] - LEAST_FOR_NAMES[width] - ranks.width - GAP):
        for_names = WIDTHS[width] - sum(each.width + GAP for each in [ranks, *panel])
        heights = [
            max(_wrapped(each.entry.title, for_names), *(len(x.cells[n]) for x in [ranks, *panel]))
            for n, each in enumerate(shown)
        ]
        start = 0
        while start < len(shown):
            title = f"{board.title}, continued." if floats else caption(board)
            note = "" if floats else said
            room = HEIGHT / LINE - 7 - 1.6 * _wrapped(title, WIDTHS[width])
            stop = start + _fitting(heights[start:], room - _wrapped(note, WIDTHS[width]))
            table = _tabular(shown, ranks, panel, range(start, stop))
            floats.append(_float(width, title, table, note))
            floats[-1] += "\\clearpage\n" * (len(floats) % FLOATS_AT_ONCE == 0)
            start = stop
    return "% It needs \\usepackage{booktabs,tabularx}.\n" + "\n".join(floats)


def escaped(text: str) -> str:
    return "".join(LATEX.get(each, each) for each in printable(text))


def _lines(column: Column, standing: Standing) -> list[str]:
    figure, bounds = written(column, standing)
    return figure.split() if figure.startswith("not ") else [*filter(None, [figure, bounds])]


def _set(heading: str, cells: list[list[str]]) -> Set:
    words = (word[:LONGEST_WORD] for word in re.split("[ -]", heading))
    widest = max(map(_width, [*words, *(line for cell in cells for line in cell)]))
    return Set(heading, cells, math.ceil(widest) + 1)


def _width(text: str) -> float:
    """At most, in Computer Modern. Times is narrower."""

    def of(character: str) -> float:
        if character in " .,[]il()!":
            return 3.4 if character in " ()" else 2.4
        if character.isdigit() or character in "*acegjorstfz":
            return CHARACTER
        return 8.8 if character in "MW" else 4.8 if character in "bdhknpquvxy" else 7.1

    return sum(map(of, text))


def _wrapped(text: str, width: float) -> int:
    """How many lines it takes."""
    lines, used = 0, math.inf
    for length in map(_width, text.split()):
        fits = used + length <= width
        lines += 0 if fits else math.ceil(length / width)
        used = (used if fits else 0) + length + _width(" ")
    return lines


def _panels(figures: list[Set], room: float) -> Iterator[list[Set]]:
    while figures:
        count = _fitting([each.width + GAP for each in figures], room)
        yield figures[:count]
        figures = figures[count:]


def _fitting(sizes: Sequence[float], room: float) -> int:
    """How many of the first fit in the room, but at least one."""
    count = 0
    while count < len(sizes) and (room := room - sizes[count]) >= 0:
        count += 1
    return max(1, count)


def _tabular(shown: Sequence[Standing], ranks: Set, panel: list[Set], rows: range) -> list[str]:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    right = "".join(rf">{{\raggedleft\arraybackslash}}p{{{each.width}pt}}" for each in panel)
    left = r">{\raggedright\arraybackslash}"
    lines = [
        rf"\begin{{tabularx}}{{\linewidth}}{{@{{}}{left}p{{{ranks.width}pt}}{left}X{right}@{{}}}}"
    ]
    lines += [r"\toprule", line(["Rank", "Method", *(_breakable(x.heading) for x in panel)])]
    for n in rows:
        if n == rows[0] or shown[n].entry.control != shown[n - 1].entry.control:
            lines.append(r"\midrule")
        figures = (_stacked(each.cells[n]) for each in panel)
        lines.append(line([_stacked(ranks.cells[n]), _breakable(shown[n].entry.title), *figures]))
    return [*lines, r"\bottomrule", r"\end{tabularx}"]


def _float(width: TableWidth, title: str, table: list[str], note: str) -> str:
    kind = "table*" if width == "page" else "table"
    lines = [rf"\begin{{{kind}}}[tp]", rf"\caption{{\sloppy {_breakable(title, 20)}}}"]
    lines += [
        rf"\fontsize{{8}}{{{LINE}}}\selectfont\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}",
        *table,
    ]
    lines += [rf"\par\smallskip\raggedright {_breakable(note, 20)}"] if note else []
    return "\n".join([*lines, rf"\end{{{kind}}}", ""])


def _stacked(lines: list[str]) -> str:
    """No line is broken, and a minus sign is one."""
    return r"\par".join(rf"\mbox{{{escaped(x).replace('{-}', '$-$')}}}" for x in lines)


def _breakable(text: str, longest: int = LONGEST_WORD) -> str:
    """A line may end after a hyphen, and inside a word that is too long for a narrow cell."""
    words = (re.findall(rf"[^-=_]{{0,{longest - 1}}}.", word) for word in printable(text).split())
    return " ".join(r"\allowbreak{}".join(map(escaped, parts)) for parts in words)
