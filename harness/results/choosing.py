"""Finding the board, the rows and the columns that a user names."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ..errors import InputError, unknown
from .boards import Board, Standing, boards
from .columns import Column, board_columns
from .labels import matching
from .runs import as_paths, read_runs
from .tables import tabulate


def choose_board(
    results: str | Path | Iterable[str | Path],
    name: str,
    protocol: str | None,
    complain: Callable[[str], None] = warnings.warn,
) -> Board:
    tables = {each.name: each for each in tabulate(read_runs(as_paths(results), complain))}
    if not tables:
        raise InputError("these results have no rows")
    if protocol is None and len(tables) > 1:
        choices = "; ".join(f"{each.name} ({each.title})" for each in tables.values())
        raise InputError(f"these results have {len(tables)} protocols. Name one: {choices}")
    if protocol is not None and protocol not in tables:
        raise InputError(unknown("protocol", protocol, tables))
    known = {each.name: each for each in boards(tables[protocol or next(iter(tables))])}
    if name not in known:
        raise InputError(unknown("board", name, known))
    return known[name]


def choose_rows(board: Board, names: Sequence[str]) -> list[Standing]:
    """In the board's order, and all if none is named.

    A name is a row's letter, or the beginning of the labels of one or more rows.
    """
    labelled, chosen = [(each.entry.label, each.entry) for each in board.standings], set()
    for name in names:
        found = [entry for _, entry in labelled if entry.letter == name] or matching(name, labelled)
        if not found:
            raise InputError(unknown("row", name, [label for label, _ in labelled]))
        chosen.update(found)
    return [each for each in board.standings if not names or each.entry in chosen]


def choose_columns(board: Board, keys: Sequence[str]) -> list[Column]:
    """By their names in the CSV file, and in the order in which they are given."""
    known = {each.key: each for each in board_columns(board, every_metric=True)}
    if strays := [each for each in keys if each not in known]:
        raise InputError(unknown("column", strays[0], known))
    return [known[each] for each in dict.fromkeys(keys)]
