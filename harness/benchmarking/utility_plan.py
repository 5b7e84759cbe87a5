"""The tasks that train a segmenter: one for each release, and some on real images beside them."""

from collections.abc import Iterable
from typing import NamedTuple

from ..data.split import Split
from ..stages import utility
from ..tasks.graph import Graph, Task

MOST_SITES = 10
"""The largest get a segmenter each."""


class Baseline(NamedTuple):
    """A segmenter on the real images of one site, counted from 1, or of all."""

    site: int | None
    seed: int
    task: Task


class UtilityPlan:
    def __init__(self, graph: Graph, split: Split, steps: int) -> None:
        self.graph, self.sizes = graph, split.training.members.sites.bincount()
        self.members = graph.data("members", split.training.members)
        self.test = {"control": graph.data("controls", split.control), "steps": steps}
        self.obstacle = None if steps else "the suite turns the segmenter off"
        if split.control.masks is None:
            self.obstacle = "the data has no masks"

    def of_release(self, label: str, pool: Task, release: Task, seed: int) -> Task | str:
        """Or why there is none."""
        given = {"pool": pool, "release": release, **self.test}
        return self.obstacle or self.graph.add(
            "utility", f"segment after {label}", utility.utility_of_release, seed, **given
        )

    def baselines(self, seeds: Iterable[int]) -> list[Baseline]:
        largest = self.sizes.argsort(descending=True, stable=True)[:MOST_SITES].tolist()
        sites = [None, *(sorted(each + 1 for each in largest) if largest[1:] else [])]
        return [self._baseline(site, seed) for seed in seeds for site in sites if not self.obstacle]

    def _baseline(self, site: int | None, seed: int) -> Baseline:
        label = f"segment after the real images of {f'site {site}' if site else 'all sites'}"
        given = {"members": self.members, "site": site and site - 1, **self.test}
        task = self.graph.add("utility", label, utility.utility_of_members, seed, **given)
        return Baseline(site, seed, task)
