"""The table of downstream use: segmenters trained on real images, and on each release."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ..utility.headings import MASKS, SCORES, baseline_label
from .entries import Figure, pooled_utility
from .protocols import Table


@dataclass(frozen=True)
class Segmenter:
    """What it was trained on, and its scores on the control patients in each seed."""

    label: str
    masks: str
    seeds: list[dict[str, Any]]
    page: str | None = None

    @property
    def scores(self) -> dict[str, Figure | None]:
        return {name: pooled_utility(self.seeds, name) for name in SCORES}


def segmenters(table: Table) -> list[Segmenter]:
    """Real-All and the single sites, the methods, and then the controls."""
    if not table.has_utility:
        return []
    real: dict[int | None, dict[int, dict[str, Any]]] = defaultdict(dict)
    for run in table.runs:
        if run.protocol.get("segmenter_steps") == table.columns["metric", "utility"]:
            for each in run.content.get("baselines", []):
                if each["utility"]:
                    real[each["site"]].setdefault(each["seed"], each["utility"])
    found = [
        Segmenter(baseline_label(site), MASKS["members"], [*real[site].values()])
        for site in sorted(real, key=lambda site: site or 0)
    ]
    for entry in sorted(table.entries, key=lambda entry: (entry.control, entry.label)):
        if entry.utilities:
            whose = MASKS.get(str(entry.first["facts"].get("masks_of")), "not stated")
            found.append(Segmenter(entry.label, whose, entry.utilities, entry.page))
    return found
