"""Charts on paper, by Matplotlib, at the size at which a paper prints them."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ..console.text import printable
from .charts import GRID, INK, MOST_LETTERED, PAPER, TOP_HEIGHT, WIDTH, Chart, HeatMap, Plot, Series
from .lettering import BESIDE, place_letters

LEFT, RIGHT, ABOVE, BELOW = 36, 6, 28, 30
"""The margins around the axes, in points."""
LINE, KEY_LENGTH, MOST_BELOW = 9, 54, 24
"""A line of the key has this height and so many characters. More lines take a second column."""
STYLE: dict[str, Any] = {
    "font.size": 7.5,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "grid.color": GRID,
    "grid.linewidth": 0.4,
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], INK),
    **dict.fromkeys(["figure.facecolor", "axes.facecolor"], PAPER),
}


def draw(chart: Chart, formats: Sequence[str], digest: str) -> dict[str, bytes]:
    """As "svg" or "pdf" files, which hold the digest and no date."""
    about: dict[str, dict[str, str | None]] = {
        "svg": {"Date": None, "Description": digest, "Creator": None},
        "pdf": {"CreationDate": None, "Keywords": digest},
    }
    with matplotlib.style.context([STYLE | {"svg.hashsalt": digest}], after_reset=True):
        figure, files = _plot(chart) if isinstance(chart, Plot) else _heat_map(chart), {}
        for each in formats:
            with warnings.catch_warnings():
                # An SVG file leaves its letters to the reader's own fonts.
                warnings.filterwarnings("ignore" if each == "svg" else "once", "Glyph")
                figure.savefig(file := io.BytesIO(), format=each, metadata=about[each])
            files[each] = file.getvalue()
    return files


def _sheet(chart: Chart, width: float, height: float, left: float) -> tuple[Figure, Axes]:
    """With the axes at its top left. A unit of `figure.transFigure` is the whole sheet."""
    figure = Figure((width / 72, height / 72), dpi=72)
    frame = left, height - TOP_HEIGHT + BELOW, WIDTH - left - RIGHT, TOP_HEIGHT - ABOVE - BELOW
    axes = figure.add_axes(tuple(np.divide(frame, [width, height] * 2)))
    figure.text(2 / width, 1 - 10 / height, _cut(chart.title, 48), fontsize=8, weight="bold")
    figure.text(2 / width, 1 - 20 / height, _cut(chart.source, 62), fontsize=7)
    return figure, axes


def _plot(plot: Plot) -> Figure:
    lettered = sorted(plot.series[:MOST_LETTERED], key=lambda x: (len(x.letter), x.letter))
    texts = [
        textwrap.wrap(printable(x.label), KEY_LENGTH - 6, max_lines=2) or [""] for x in lettered
    ]
    lines = sum(map(len, texts)) + 3
    wide = lines > MOST_BELOW
    below = max(0, math.ceil((lines - TOP_HEIGHT / LINE) / 2) + 2) if wide else lines
    figure, axes = _sheet(plot, WIDTH * (1 + wide), TOP_HEIGHT + LINE * below, LEFT)
    axes.set(xscale="log" if plot.log_x else "linear", yscale="log" if plot.log_y else "linear")
    axes.set_xlabel(_cut(plot.x_label, 48), labelpad=2)
    axes.set_ylabel(_cut(plot.y_label, 44), labelpad=2)
    if plot.guide:
        axes.plot(*zip(*plot.guide, strict=True), color=INK, linestyle="--", linewidth=0.7)
    for each in plot.series:
        _series(axes, each)
    axes.update_datalim([(1, y) for y in plot.y_includes], updatex=False)
    axes.margins(0.1)
    _ticks(axes.xaxis, axes.get_xlim())
    _ticks(axes.yaxis, axes.get_ylim())
    for label in axes.get_xticklabels():
        # Cut off by the sheet's edge, 2000 would read as 200.
        label.set_visible(label.get_window_extent().x1 <= figure.bbox.x1)
    axes.grid()
    _letters(axes, lettered)
    _key(figure, plot, list(zip(lettered, texts, strict=True)), below)
    return figure


def _series(axes: Axes, series: Series) -> None:
    """What belongs to a row has its page in its id, by which the site finds it again."""
    bars = [
        end
        for x, y in series.points
        for bar in ([(x.low, y.value), (x.high, y.value)], [(x.value, y.low), (x.value, y.high)])
        if bar[0] != bar[1]
        for end in (*bar, (math.nan, math.nan))
    ]
    if bars:
        look: dict[str, Any] = {"color": series.colour, "linewidth": 0.6, "alpha": 0.4}
        axes.plot(*zip(*bars, strict=True), **look, gid=f"bars_{series.page}")
    values = [(x.value, y.value) for x, y in series.points]
    size, name = 2.5 if values[1:] else 4, f"point_{series.page}"
    axes.plot(
        *zip(*values, strict=True), **_marker(series, size), linewidth=0.8, zorder=3, gid=name
    )


def _marker(series: Series, size: float) -> dict[str, Any]:
    fill = PAPER if series.hollow else series.colour
    return {"color": series.colour, "marker": series.marker, "ms": size, "mfc": fill, "mew": 0.7}


def _ticks(axis: Axis, limits: tuple[float, float]) -> None:
    if axis.get_scale() == "log":
        ratio = limits[1] / limits[0]
        within = (1,) if ratio > 500 else (1, 3) if ratio > 60 else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=within))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value, 9):zg}"))
    axis.set_tick_params(length=2, width=0.6, pad=2, labelsize=7)


def _letters(axes: Axes, series: list[Series]) -> None:
    """A letter that found no room beside its point is joined to it by a line."""
    firsts = [[each.value for each in one.points[0]] for one in series]
    corner, frame = axes.bbox.p0, np.array(axes.bbox.size)
    anchors = axes.transData.transform(firsts) - corner
    places = place_letters(anchors, [each.letter for each in series], frame)
    for one, anchor, place in zip(series, anchors, places, strict=True):
        common: dict[str, Any] = {"transform": axes.transAxes, "zorder": 4}
        centred: dict[str, Any] = {"ha": "center", "va": "center_baseline", "fontsize": 7}
        x, y = place / frame
        axes.text(x, y, one.letter, **centred, **common, gid=f"letter_{one.page}")
        if (distance := math.dist(anchor, place)) > BESIDE + 1:
            ends = np.stack([anchor, place + (anchor - place) * 4.5 / distance], 1) / frame[:, None]
            line = Line2D(*ends, color=INK, linewidth=0.3, **common, gid=f"lead_{one.page}")
            axes.add_artist(line)


def _key(figure: Figure, plot: Plot, rows: list[tuple[Series, list[str]]], below: int) -> None:
    """Under the plot, and then down a second column. The site's page leaves it out."""
    sheet = figure.bbox.size

    def write(x: float, y: float, text: str, name: str) -> None:
        figure.text(x / sheet[0], (y - 2.5) / sheet[1], text, fontsize=7, gid=name)

    notes = [f"Dashed line: {plot.guide_label}."] if plot.guide else []
    notes += ["Hollow point: no rank."] * any(each.hollow for each in plot.series)
    left_out = len(plot.series) - len(rows)
    said = [" ".join(notes), f"The last {left_out} rows have no letter." * bool(left_out)]
    x, y, room = 6.0, sheet[1] - TOP_HEIGHT - LINE / 2, below
    for series, lines in [*rows, *((None, [each]) for each in said if each)]:
        if room < len(lines) and x < WIDTH:
            x, y, room = WIDTH + 12, sheet[1] - LINE, round(sheet[1] / LINE)
        name = f"key_{x:.0f}_{y:.0f}"
        if series:
            figure.add_artist(
                Line2D([x / sheet[0]], [y / sheet[1]], **_marker(series, 4), gid=name)
            )
            write(x + 6, y, series.letter, f"{name}_letter")
        for number, line in enumerate(lines):
            write(x + (21 if series else -4), y, line, f"{name}_{number}")
            y, room = y - LINE, room - 1


def _heat_map(chart: HeatMap) -> Figure:
    names = [_cut(each, 16) for each in chart.rows]
    figure, axes = _sheet(chart, WIDTH, TOP_HEIGHT, 18 + 4.2 * max(map(len, names)))
    shares = [[each[0] if each else math.nan for each in row] for row in chart.cells]
    # Viridis keeps its order in grey print.
    axes.pcolormesh(np.array(shares), cmap="viridis", vmin=0, vmax=1)
    room = int(axes.bbox.width / len(chart.columns) / 4)
    columns = [_cut(each, max(2, room)) for each in chart.columns]
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, fontsize=7)
    axes.set_yticks(np.arange(len(names)) + 0.5, names, fontsize=7)
    axes.set(xlabel="Selector", ylabel="Gate", ylim=(len(names), 0), frame_on=False)
    axes.tick_params(length=0)
    for y, row in enumerate(chart.cells):
        for x, cell in enumerate(row):
            if cell:
                ink = "#000001" if cell[0] > 0.45 else "#fffffe"
                axes.text(x + 0.5, y + 0.5, cell[1], color=ink, ha="center", va="center", size=7)
    return figure


def _cut(text: str, length: int) -> str:
    text = printable(text)
    return text if len(text) <= length else text[: length - 1] + "…"
