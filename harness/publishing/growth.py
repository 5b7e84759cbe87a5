"""Leak against the size of the training set, for tables that differ only in their members."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..boards.boards import Board, boards
from ..boards.entries import Entry, entry_digest
from ..boards.figures import Figure, number
from ..boards.tables import Table
from ..cache.digests import key
from ..results.labels import row_labels
from ..statistics.estimators import leak_range
from .charts import Plot, Series, source_of, span, styles


def growth_plots(tables: Sequence[Table]) -> Iterator[Plot]:
    """One for each kind of board."""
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
            if series := _series(dict(zip(sized, kind, strict=True))):
                yield Plot(
                    name=kind[0].name,
                    title=f"{kind[0].title}: leak against members",
                    source=source_of(kind[0].table),
                    caption="Each line is a method. Bars are 95% intervals.",
                    x_label="Number of members",
                    y_label="Largest leak of any attack",
                    series=series,
                    log_x=True,
                    # On a shorter axis, the lowest point would look like no leak at all.
                    y_includes=(0, 1),
                )


def _members(table: Table) -> int:
    protocol = table.protocol
    return max(1, protocol.suspects // 2 if protocol.folds else protocol.split.patients.train)


def _series(by_size: dict[int, Board]) -> list[Series]:
    """For each method that has a score at two sizes or more, its largest leak at each."""
    points: dict[str, dict[int, Figure]] = defaultdict(dict)
    examples: dict[str, Entry] = {}
    for members, board in by_size.items():
        for entry in (each.entry for each in board.methods if each.score):
            examples[method := entry_digest(entry.first, "")] = entry
            points[method][members] = _largest_leak(entry, board)
    kept = [method for method, each in points.items() if len(each) > 1]
    labels = dict(zip(kept, row_labels([examples[each].first for each in kept]), strict=True))
    looks, found = styles(labels.values()), []
    for count, method in enumerate(sorted(kept, key=labels.__getitem__), 1):
        leaks, label = points[method].items(), labels[method]
        summary = ", ".join(f"{number(leak.value)} with {size} members" for size, leak in leaks)
        line = [(span(size), span(leak)) for size, leak in leaks]
        found.append(Series(examples[method].page, str(count), label, summary, line, *looks[label]))
    return found


def _largest_leak(entry: Entry, board: Board) -> Figure:
    """As the board has it: an inverted leak counts by its size, and none is under 0."""
    name = entry.strongest(board.attacks)
    figure = entry.attack(name)
    assert figure, "it has a score, and so a measured attack"
    return Figure(entry.worst([name]) or 0, *leak_range(figure.low, figure.high), None)
