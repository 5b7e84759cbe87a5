"""The leaderboard in a terminal: the conclusion, and then one table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table as Grid

from ..boards import answers
from ..boards.boards import Board, boards
from ..boards.columns import main_columns
from ..boards.published import published_beside
from ..boards.tables import tabulate
from ..console.text import plain
from ..results.runs import Run, read_results
from .terminal_notes import further_notes, key, warnings
from .terminal_tables import attack_grid, figure_grid, further_grids, shown_of


def show_board(
    console: Console,
    results: Mapping[str, Any],
    with_published: bool = False,
    with_attacks: bool = False,
    details: bool = False,
) -> None:
    """From the content of results.json. With `details`, every other figure follows."""
    own = Run(read_results(dict(results))[0], Path())
    others = published_beside(own) if with_published else []
    for table in tabulate([own, *others])[:1]:
        images, weights = boards(table)
        console.print()
        for sentence in answers.conclusion(images):
            console.print(plain(sentence, "bold"))
        place = _where_it_stands(images, own, bool(others))
        if with_published and not with_attacks and place:
            console.print(plain(place, "bold"))
        columns = [each for each in main_columns(images) if each.kind != "value"]
        title = table.title.replace("Phantoms", "PHANTOMS", 1)
        console.print("", figure_grid(title, shown_of(images), columns, with_ranks=True), sep="\n")
        console.print(plain(key(images), "dim"))
        for warning in warnings(images):
            console.print(warning)
        if with_attacks:
            console.print("", attack_grid(table), sep="\n")
        if details:
            for part in [*further_grids(images, weights), *further_notes(images, weights)]:
                console.print(*[""] * isinstance(part, Grid), part, sep="\n")


def _where_it_stands(board: Board, own: Run, has_others: bool) -> str:
    if not has_others:
        return "No published row has this data and protocol, so yours stands alone."
    unranked = [each for each in board.methods if not each.places]
    places = [
        f"{answers.named(each.entry)} "
        + (f"has rank {each.place}" if each.places else "has no rank")
        for each in board.standings
        if own in each.entry.runs and [each] != unranked  # The conclusion names the only one.
    ]
    return f"Beside the published rows, {'; '.join(places)}." if places else ""
