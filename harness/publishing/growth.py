"""Leak against the size of the training set, for tables that differ only in their members."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ..cache.digests import key
from ..results.boards import Board, boards
from ..results.entries import Entry, entry_digest
from ..results.figures import Figure
from ..results.labels import row_labels
from ..results.tables import Table
from ..scoring.estimators import leak_range
from .pareto import BOTTOM, COLOURS, LEFT, RIGHT, TOP, Axis, axis


def growth_plots(tables: Sequence[Table]) -> Iterator[dict[str, Any]]:
    """What growth.svg draws, for each board and up to six methods at a time."""
    families = defaultdict(list)
    for table in tables:
        shared = {n: each for n, each in table.common.items() if n not in ("split", "members")}
        attacks = sorted(each for each in table.columns.items() if each[0][0] == "attack")
        families[key(shared, table.protocol.split.seed, attacks)].append(table)
    for family in families.values():
        sized = dict(sorted({_members(table): table for table in family}.items()))
        if len(sized) < 2:
            continue
        for kind in zip(*map(boards, sized.values()), strict=True):
            lines = _lines(dict(zip(sized, kind, strict=True)))
            for start in range(0, len(lines), len(COLOURS)):
                yield _plot(kind[0], list(sized), lines[start : start + len(COLOURS)])


def _members(table: Table) -> int:
    protocol = table.protocol
    return max(1, protocol.suspects // 2 if protocol.folds else protocol.split.patients.train)


def _lines(by_size: dict[int, Board]) -> list[tuple[str, dict[int, Figure]]]:
    """For each method that has a score at two sizes or more, its largest leak at each."""
    points: dict[str, dict[int, Figure]] = defaultdict(dict)
    examples: dict[str, Entry] = {}
    for members, board in by_size.items():
        for entry in (each.entry for each in board.methods if each.score):
            examples[method := entry_digest(entry.first, "")] = entry
            points[method][members] = _largest_leak(entry, board)
    kept = [method for method, each in points.items() if len(each) > 1]
    labels = row_labels([examples[method].first for method in kept])
    return sorted(zip(labels, map(points.__getitem__, kept), strict=True), key=lambda x: x[0])


def _largest_leak(entry: Entry, board: Board) -> Figure:
    """As the board has it: an inverted leak counts by its size, and none is under 0."""
    name = entry.strongest(board.attacks)
    figure = entry.attack(name)
    assert figure, "it has a score, and so a measured attack"
    return Figure(entry.worst([name]) or 0, *leak_range(figure.low, figure.high), None)


def _plot(
    board: Board, sizes: list[int], lines: list[tuple[str, dict[int, Figure]]]
) -> dict[str, Any]:
    ends = [end for _, points in lines for each in points.values() for end in (each.low, each.high)]
    return {
        "board": board,
        "frame": (LEFT, RIGHT, TOP, BOTTOM),
        "x": Axis(sizes, LEFT + 30, RIGHT - 30, log=True),
        "y": axis([0, *ends], BOTTOM - 8, TOP + 8),
        "lines": [(*line, colour) for line, colour in zip(lines, COLOURS, strict=False)],
    }
