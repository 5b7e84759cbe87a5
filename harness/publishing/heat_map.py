"""The gate-by-selector grid of each generator, on one scale of colours."""

from collections import defaultdict
from typing import Any

from ..results.boards import Board, Standing
from ..suites.settings import UNFILTERED

STOPS = (68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)
"""Along viridis, which keeps its order in grey print."""
LEAST_RANGE = 0.1
"""Else differences that are only noise would get the whole scale."""


def heat_maps(board: Board) -> list[dict[str, Any]]:
    """What heat-map.svg draws, for each generator with more than one filter."""
    grids: dict[str, dict[tuple[str, str], Standing]] = defaultdict(dict)
    for standing in board.methods:
        generator, gate, selector = standing.entry.labels.values()
        if standing.score:
            grids[generator][gate, selector] = standing
    scores = [each.score.value for each in board.methods if each.score]
    most = max([*scores, LEAST_RANGE])
    least = min([*scores, most - LEAST_RANGE])
    maps = []
    for generator, grid in sorted(grids.items()):
        plain = grid.get(UNFILTERED)
        if not any(
            a == b
            for pair in grid.keys() - {UNFILTERED}
            for a, b in zip(pair, UNFILTERED, strict=True)
        ):
            grid.pop(UNFILTERED, None)
        if len(grid) < 2:
            continue
        cells = {
            pair: {"standing": each, **shade((each.score.value - least) / (most - least))}
            for pair, each in grid.items()
            if each.score
        }
        gates, selectors = (sorted(set(each)) for each in zip(*grid, strict=True))
        maps.append(
            {
                "board": board,
                "generator": generator,
                "gates": gates,
                "selectors": selectors,
                "cells": cells,
                "unfiltered": plain,
                "range": (least, most),
                "scale": [shade(step / 19)["fill"] for step in range(20)],
            }
        )
    return maps


def shade(share: float) -> dict[str, str]:
    """A fill from 0 to 1, and an ink that can be read on it."""
    index = min(int(share * (len(STOPS) - 1)), len(STOPS) - 2)
    along = share * (len(STOPS) - 1) - index
    pairs = zip(STOPS[index], STOPS[index + 1], strict=True)
    fill = "".join(f"{round(a + along * (b - a)):02x}" for a, b in pairs)
    return {"fill": f"#{fill}", "ink": "#000" if share > 0.45 else "#fff"}
