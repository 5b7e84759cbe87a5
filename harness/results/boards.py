"""A table's entries in order, for those who release images and for those who add the weights."""

from dataclasses import dataclass
from functools import cached_property

from .contests import Outcome, outcomes
from .entries import Entry
from .figures import Figure
from .merit import lacks_of_coverage
from .model import Declaration
from .ranks import RANKS, RANKS_IN_FOLDS
from .scores import HEADINGS
from .strict import STRICT_SCORES, chance_cost
from .tables import Table

APART = "outside"
"""It stands before the rank of a row that was trained elsewhere."""


@dataclass(frozen=True)
class Standing:
    """An entry on a board. `places` are the best and the worst that the tests allow."""

    entry: Entry
    score: Figure | None
    worst: float | None
    places: tuple[int, int] | None
    unranked: list[str]
    unbeaten: bool = False
    """It is ranked, and no other ranked entry is clearly better in both privacy and realism."""

    @property
    def place(self) -> str:
        if self.places is None:
            return ""
        best, worst = self.places
        place = str(best) if best == worst else f"={best} to {worst}"
        return f"{APART} {place}" if self.entry.trained_elsewhere else place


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
        reasons = {entry: self._reasons(entry, score) for entry, score in scores.items()}
        placed: dict[Entry, Outcome] = {}
        for apart in (False, True):
            ranked = [x for x in scores if not reasons[x] and x.trained_elsewhere == apart]
            tested = outcomes(ranked, self.score, self.table.measured_spaces)
            placed |= zip(ranked, tested, strict=True)
        found = []
        for entry, score in scores.items():
            outcome, worst = placed.get(entry), entry.worst(self.attacks)
            places = outcome and (outcome.best, outcome.worst)
            unbeaten = bool(outcome and outcome.unbeaten)
            found.append(Standing(entry, score, worst, places, reasons[entry], unbeaten))
        return sorted(found, key=_order)

    def _reasons(self, entry: Entry, score: Figure | None) -> list[str]:
        """Against a rank. Other runs may have given the table a space that this entry lacks."""
        if entry.unranked:
            return entry.unranked
        if score is None:
            remedy = ", and so folds = 4 or more" * (self.table.protocol.folds == 2)
            return [f"no {self.heading}: {entry.cause(self.score)}{remedy}"]
        spaces = self.table.measured_spaces
        lacks = (lacks_of_coverage(row, run.protocol, spaces) for row, run in entry.trials)
        return list(dict.fromkeys(reason for each in lacks for reason in each))

    @property
    def floor(self) -> str:
        """For a strict score, what chance alone takes from it, in a sentence."""
        scored = [(each.score.value, each.entry) for each in self.methods if each.score]
        if self.score not in STRICT_SCORES or not scored:
            return ""
        cost = chance_cost(self.score, max(scored, key=lambda each: each[0])[1].first.measured)
        return (
            f"Chance alone would take about {cost:.2f} from the {self.heading} of a release that "
            "leaks nothing."
        )

    @property
    def methods(self) -> list[Standing]:
        return [each for each in self.standings if not each.entry.control]

    @property
    def controls(self) -> list[Standing]:
        return [each for each in self.standings if each.entry.control]


def boards(table: Table) -> list[Board]:
    """With folds they rank by the strict scores."""
    scores = RANKS_IN_FOLDS if table.protocol.folds else RANKS
    each = ", each from its strongest attack" if table.protocol.folds else ""
    images = Board(
        table,
        name="images",
        title="Released images",
        score=scores["rank_release"],
        heading=HEADINGS[scores["rank_release"]],
        holds=("release",),
        explanation=f"The weights stay at home, so the score takes L1 to L3{each}.",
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
        score=scores["rank"],
        heading=HEADINGS[scores["rank"]],
        holds=("release", "model", "transcript"),
        explanation=f"The weights are released too, so the score takes L1 to L4{each}."
        + messages * listens,
    )
    return [images, weights]


def _order(standing: Standing) -> tuple[object, ...]:
    entry, score = standing.entry, standing.score.value if standing.score else -1
    apart = entry.trained_elsewhere and standing.places is not None
    return entry.control, standing.places is None, apart, -score, entry.label, entry.digest
