"""The tasks that train a segmenter and a classifier: on each release, and on real images too."""

from collections.abc import Iterable
from typing import NamedTuple

from ..data.split import Split
from ..engine.graph import Graph, Task
from ..stages import classify, utility

MOST_SITES = 10
"""The largest get a segmenter each."""


class Uses(NamedTuple):
    """The tasks that train a segmenter and a classifier on one set of images.

    In place of either task may stand the reason why it cannot run. If the data has no classes,
    `classifier` is None.
    """

    segmenter: Task | str
    classifier: Task | str | None = None

    @property
    def tasks(self) -> list[Task]:
        return [each for each in self if isinstance(each, Task)]


class Baseline(NamedTuple):
    """What is trained on the real images of one site, counted from 1, or of all."""

    site: int | None
    seed: int
    uses: Uses


class UtilityPlan:
    def __init__(self, graph: Graph, split: Split, steps: int, classifier_steps: int = 0) -> None:
        self.graph, self.sizes = graph, split.training.members.sites.bincount()
        self.members = graph.data("members", split.training.members)
        self.test = {"control": graph.data("controls", split.control), "steps": steps}
        self.obstacle = None if steps else "the suite turns the segmenter off"
        if split.control.masks is None:
            self.obstacle = "the data has no masks"
        self.classes, self.classifier_steps = len(split.training.class_names), classifier_steps

    def of_release(self, label: str, pool: Task, release: Task, seed: int) -> Uses:
        given = {"pool": pool, "release": release}
        segmenter = self.obstacle or self.graph.add(
            "utility",
            f"train a segmenter on {label}",
            utility.utility_of_release,
            seed,
            **given,
            **self.test,
        )
        return Uses(segmenter, self._classifier(label, seed, given))

    def baselines(self, seeds: Iterable[int]) -> list[Baseline]:
        largest = self.sizes.argsort(descending=True, stable=True)[:MOST_SITES].tolist()
        sites = [None, *(sorted(each + 1 for each in largest) if largest[1:] else [])]
        found = (self._baseline(site, seed) for seed in seeds for site in sites)
        return [each for each in found if each.uses.tasks]

    def _baseline(self, site: int | None, seed: int) -> Baseline:
        label = f"the real images of {f'site {site}' if site else 'all sites'}"
        given = {"members": self.members, "site": site and site - 1, **self.test}
        segmenter = self.obstacle or self.graph.add(
            "utility", f"train a segmenter on {label}", utility.utility_of_members, seed, **given
        )
        classifier = None if site else self._classifier(label, seed, {"members": self.members})
        return Baseline(site, seed, Uses(segmenter, classifier))

    def _classifier(self, label: str, seed: int, images: dict[str, Task]) -> Task | str | None:
        if not (self.classes and self.classifier_steps):
            return "the suite turns the classifier off" if self.classes else None
        return self.graph.add(
            "classify",
            f"train a classifier on {label}",
            classify.auc_of_release if "pool" in images else classify.auc_of_members,
            seed,
            control=self.test["control"],
            count=self.classes,
            steps=self.classifier_steps,
            **images,
        )
