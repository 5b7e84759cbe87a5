"""A table's entries in order, for those who release images and for those who add the weights."""

from dataclasses import dataclass
from functools import cached_property

from .entries import Entry
from .figures import Figure
from .model import Declaration
from .ranks import places
from .tables import Table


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
    """A table as seen by an attacker who holds certain things."""

    table: Table
    name: str
    title: str
    score: str
    heading: str
    holds: tuple[str, ...]
    """An attack stands on this board if it needs one of these."""
    explanation: str

    @cached_property
    def attacks(self) -> dict[str, Declaration]:
        return {name: each for name, each in self.table.attacks.items() if each.needs in self.holds}

    @cached_property
    def standings(self) -> list[Standing]:
        """Ranked entries by score, then the unranked, then the controls."""
        scores = {entry: entry.score(self.score) for entry in self.table.entries}
        ranked = {entry: score for entry, score in scores.items() if score and not entry.unranked}
        intervals = [(score.low, score.high) for score in ranked.values()]
        placed = dict(zip(ranked, places(intervals), strict=True))
        found = []
        for entry, score in scores.items():
            reasons = entry.unranked
            if not (reasons or score):
                reasons = [f"no {self.heading}: {entry.cause(self.score)}"]
            worst = entry.worst(self.attacks)
            found.append(Standing(entry, score, worst, placed.get(entry), reasons))
        return sorted(found, key=_order)

    @property
    def methods(self) -> list[Standing]:
        return [each for each in self.standings if not each.entry.control]

    @property
    def controls(self) -> list[Standing]:
        return [each for each in self.standings if each.entry.control]


def boards(table: Table) -> list[Board]:
    images = Board(
        table,
        name="images",
        title="Released images",
        score="pps_release",
        heading="PPS 1-3",
        holds=("release",),
        explanation="The weights stay at home, so the score takes L1 to L3.",
    )
    listens = any(each.needs == "transcript" for each in table.attacks.values())
    messages = (
        " Attacks on the messages of training stand here as well, since whoever receives those "
        "messages also holds the weights."
    )
    weights = Board(
        table,
        name="weights",
        title="Images with weights",
        score="pps",
        heading="PPS",
        holds=("release", "model", "transcript"),
        explanation="The weights are released too, so the score takes L1 to L4."
        + messages * listens,
    )
    return [images, weights]


def _order(standing: Standing) -> tuple[object, ...]:
    entry, score = standing.entry, standing.score.value if standing.score else -1
    return entry.control, standing.places is None, -score, entry.label, entry.digest
