"""Utility: what a segmenter and a classifier learn from a release, and from the real images."""

from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from ..engine.task import Task
from .classification import auc_of_members, auc_of_release
from .measure import Measure, Pending, Subject
from .parts import Count, Number, Part, Share, mean_of_folds
from .reader import ResultReader
from .segmentation import dice_of_members, dice_of_release

if TYPE_CHECKING:
    from ..suites.suite import Suite
    from .cohort import Cohort

MOST_SITES = 10
"""The largest get a segmenter each."""


class Utility(Part):
    """What a segmenter and a classifier learn from some images. Either may be missing."""

    dice: Share | None = None
    dice_low: Share | None = None
    dice_high: Share | None = None
    sensitivity: Share | None = None
    specificity: Share | None = None
    hd95: Number | None = None
    aji: Share | None = None
    auc: Share | None = None
    auc_low: Share | None = None
    auc_high: Share | None = None
    images: Count

    @model_validator(mode="after")
    def _intervals_are_whole(self) -> Self:
        for name in ("dice", "auc"):
            if len({getattr(self, name + end) is None for end in ("", "_low", "_high")}) > 1:
                raise ValueError(f"{name} must come with {name}_low and {name}_high")
        return self


def plan(subject: Subject) -> Pending[Utility | None]:
    suite, cohort, release = subject.suite, subject.cohort, subject.release
    given = release.pool.output, release.picks.output, cohort.control.output
    segmenter = dice_of_release.task(f"train a segmenter on {subject.label}", subject.seed)
    classifier = auc_of_release.task(f"train a classifier on {subject.label}", subject.seed)
    return _both(
        segmenter(*given, suite.segmenter_steps),
        classifier(*given, len(cohort.split.training.class_names), suite.classifier_steps),
        cohort,
        suite,
    )


def baselines(
    cohort: "Cohort", suite: "Suite", seed: int
) -> dict[int | None, Pending[Utility | None]]:
    """What is trained on the real images of all sites, and of each one, counted from 1."""
    training, control = cohort.split.training, cohort.control.output
    sizes = training.members.sites.bincount()
    largest = sizes.argsort(descending=True, stable=True)[:MOST_SITES].tolist()
    found = {}
    for site in [None, *(sorted(each + 1 for each in largest) if largest[1:] else [])]:
        label = f"the real images of {f'site {site}' if site else 'all sites'}"
        segmenter = dice_of_members.task(f"train a segmenter on {label}", seed)(
            cohort.members.output, site and site - 1, control, suite.segmenter_steps
        )
        classifier = auc_of_members.task(f"train a classifier on {label}", seed)(
            cohort.members.output, control, len(training.class_names), suite.classifier_steps
        )
        found[site] = _both(segmenter, None if site else classifier, cohort, suite)
    return {site: each for site, each in found.items() if each.tasks}


def _both(
    segmenter: Task | str, classifier: Task | str | None, cohort: "Cohort", suite: "Suite"
) -> Pending[Utility | None]:
    """Of the two tasks, those that can run. The reason why one cannot takes its place."""
    if cohort.split.control.masks is None:
        segmenter = "the data has no masks"
    elif not suite.segmenter_steps:
        segmenter = "the suite turns the segmenter off"
    if not cohort.split.training.class_names:
        classifier = None
    elif classifier and not suite.classifier_steps:
        classifier = "the suite turns the classifier off"

    def utility(read: ResultReader) -> Utility | None:
        auc = read(classifier, "utility.auc") if classifier else None
        dice = read(segmenter, "utility.dice" if auc else "utility")
        return read.typed(Utility, {**(auc or {}), **(dice or {})} or None, "utility")

    return Pending([each for each in (segmenter, classifier) if isinstance(each, Task)], utility)


MEASURE = Measure[Utility | None]("utility", Utility, plan, mean_of_folds)
