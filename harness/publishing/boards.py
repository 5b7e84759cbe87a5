"""A table's entries in order, for those who release images and for those who add the weights."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property

from ..report import epsilons
from ..scoring.composites import HEADINGS
from ..utility.headings import SCORES
from .entries import Entry, Figure
from .protocols import Table

BOARDS = {
    "images": ("Released images", "pps_release", "PPS 1-3"),
    "weights": ("Images with weights", "pps", "PPS"),
}


@dataclass(frozen=True)
class Standing:
    """An entry on a board. `places` are the best and the worst that its interval allows."""

    entry: Entry
    score: Figure | None
    worst: float | None
    places: tuple[int, int] | None
    unranked: list[str]

    @property
    def place(self) -> str:
        if self.places is None:
            return ""
        best, worst = self.places
        return str(best) if best == worst else f"={best} to {worst}"


@dataclass(frozen=True, eq=False)
class Board:
    """One of `BOARDS`."""

    table: Table
    name: str
    title: str
    score: str
    heading: str

    @cached_property
    def attacks(self) -> dict[str, str]:
        """With their headings. The weights are not attacked where they stay at home."""
        hidden = "inversion" if self.name == "images" else None
        return {name: HEADINGS.get(name, name) for name in self.table.attacks if name != hidden}

    @property
    def uses(self) -> list[str]:
        """The segmenter's scores, if any release of the table has them."""
        return list(SCORES) if self.table.has_utility else []

    @cached_property
    def epsilons(self) -> dict[str, str]:
        """The columns of differential privacy that the table needs, with their headings."""
        rows = [row for entry in self.table.entries for row in entry.rows]
        return {name: epsilons.HEADINGS[name] for name in epsilons.epsilon_columns(rows)}

    @cached_property
    def standings(self) -> list[Standing]:
        """Ranked entries by score, then the unranked, then the controls.

        An entry is behind another only if their intervals do not meet.
        """
        scores = {entry: entry.score(self.score) for entry in self.table.entries}
        ranked = {entry: score for entry, score in scores.items() if score and not entry.unranked}
        lows = sorted(score.low for score in ranked.values())
        highs = sorted(score.high for score in ranked.values())
        found = []
        for entry, score in scores.items():
            places, reasons = None, entry.unranked
            if own := ranked.get(entry):
                ahead, behind = (
                    len(lows) - bisect_right(lows, own.high),
                    bisect_left(highs, own.low),
                )
                places = ahead + 1, len(ranked) - behind
            elif not reasons:
                reasons = [f"no {self.heading}: {entry.cause(self.score)}"]
            found.append(Standing(entry, score, entry.worst(self.attacks), places, reasons))
        return sorted(found, key=_order)

    @property
    def methods(self) -> list[Standing]:
        return [each for each in self.standings if not each.entry.control]

    @property
    def controls(self) -> list[Standing]:
        return [each for each in self.standings if each.entry.control]


def boards(table: Table) -> list[Board]:
    return [Board(table, name, *rest) for name, rest in BOARDS.items()]


def _order(standing: Standing) -> tuple[object, ...]:
    entry, score = standing.entry, standing.score.value if standing.score else -1
    return entry.control, standing.places is None, -score, entry.label, entry.digest
