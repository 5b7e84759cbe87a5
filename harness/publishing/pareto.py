"""Privacy against fidelity: where each entry goes on the plot, and which are on the front."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..results.boards import Board, Standing
from ..results.figures import Figure

LEFT, RIGHT, TOP, BOTTOM = 58, 542, 46, 320
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
"""Okabe and Ito's, which the colour-blind can tell apart."""
OTHERS = "#8a8f98"
FEW = 40
MOST_NAMED = 10
APART = 16
"""Points that are nearer than this would have their numbers on top of each other."""
LOG_RATIO = 30


@dataclass(frozen=True)
class Axis:
    """Round ticks that take in some values, and the way from a value to a coordinate."""

    ticks: Sequence[float]
    start: float
    stop: float
    log: bool = False

    def __call__(self, value: float) -> float:
        scale = math.log10 if self.log else float
        first, last = scale(self.ticks[0]), scale(self.ticks[-1])
        share = (scale(value) - first) / (last - first)
        return round(self.start + share * (self.stop - self.start), 1)


def axis(values: Sequence[float], start: float, stop: float, may_log: bool = False) -> Axis:
    least, most = min(values), max(values)
    if may_log and 0 < LOG_RATIO * least < most:
        powers = range(math.floor(math.log10(least)), math.ceil(math.log10(most)) + 1)
        return Axis([10.0**power for power in powers], start, stop, log=True)
    span = max(most - least, abs(most) / 50, 0.01)
    unit = 10.0 ** math.floor(math.log10(span / 5))
    step = next(unit * each for each in (1, 2, 5, 10) if span / (unit * each) <= 6)
    first, last = math.floor(least / step + 1e-9), math.ceil(most / step - 1e-9)
    return Axis([step * each for each in range(min(first, last - 1), last + 1)], start, stop)


def front(points: Sequence[tuple[float, float]]) -> list[int]:
    """Of (FID, PPS) pairs, those that no other beats in one and equals in the other, by FID."""
    found: list[int] = []
    for index in sorted(range(len(points)), key=lambda i: (points[i][0], -points[i][1])):
        if (
            not found
            or points[index][1] > points[found[-1]][1]
            or points[index] == points[found[-1]]
        ):
            found.append(index)
    return found


def numbered(best: Sequence[int], places: Sequence[tuple[float, float]]) -> dict[int, int]:
    """A number for as many points of the front as leave each one legible."""
    clear: list[int] = []
    for index in best:
        if not clear or math.dist(places[index], places[clear[-1]]) >= APART:
            clear.append(index)
    stride = math.ceil(len(clear) / MOST_NAMED) or 1
    return {index: number for number, index in enumerate(clear[::stride], 1)}


def pareto_plot(board: Board, space: str) -> dict[str, Any] | None:
    """What pareto.svg draws. Controls are left out, and only ranked entries can be on the front."""
    placed: list[tuple[Standing, float, Figure]] = [
        (each, fid.value, each.score)
        for each in board.methods
        if each.score and (fid := each.entry.metric(space, "fid"))
    ]
    if not placed:
        return None
    # The ranked come first, so their indices hold for `placed` too.
    best = front([(fid, score.value) for each, fid, score in placed if each.places])
    x = axis([fid for _, fid, _ in placed], LEFT + 10, RIGHT - 10, may_log=True)
    y = axis([end for *_, score in placed for end in (score.low, score.high)], BOTTOM - 8, TOP + 8)
    generators = sorted({each.entry.labels["generator"] for each, *_ in placed})
    colours = (
        dict(zip(generators, COLOURS, strict=False)) if len(generators) <= len(COLOURS) else {}
    )
    places = [(x(fid), y(score.value)) for _, fid, score in placed]
    named = numbered(best, places)
    points = [
        {
            "entry": each.entry,
            "x": places[i][0],
            "y": places[i][1],
            "interval": (y(score.low), y(score.high)) if len(placed) <= FEW or i in best else None,
            "colour": colours.get(each.entry.labels["generator"], OTHERS),
            "ranked": each.places is not None,
            "front": i in best,
            "number": named.get(i),
            "fid": fid,
            "score": score.value,
        }
        for i, (each, fid, score) in enumerate(placed)
    ]
    return {
        "board": board,
        "space": space,
        "frame": (LEFT, RIGHT, TOP, BOTTOM),
        "x": x,
        "y": y,
        "points": points,
        "front": [points[i] for i in best],
        "colours": colours,
    }
