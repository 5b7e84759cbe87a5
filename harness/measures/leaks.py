"""Each attack's leak: its tasks in one fold, its pooling over folds, and one test of them all."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self, cast

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from ..contracts import Attack, Context, ShadowAttack, State
from ..copies.target import ShownRelease
from ..engine.task import Task, plugin_of, stage
from ..release.pool import FittedGenerator
from ..statistics.leak import Leak
from ..statistics.one_run import audit_epsilon
from ..statistics.permutation import joint_p_value, swap_p_value
from ..statistics.pooling import pool_leaks
from ..suites.method import Method
from ..suites.settings import LEAST_FOLDS_FOR_SHADOWS
from .attacks import ShownImages, ShownModel, calibrate, measure_calibrated, observe, run_attack
from .parts import Count, Epsilon, Number, Part, Share

if TYPE_CHECKING:  # Reading results would else load the whole search, OpenCV included.
    from .cohort import Cohort

NO_MODEL = "the generator does not give the attacks access to its weights"
NO_RELEASE = "no synthetic images were given"
NO_SHADOWS = (
    f"it needs shadow models, which a suite has only with folds = {LEAST_FOLDS_FOR_SHADOWS} or more"
)
NOT_MEASURABLE = "not measurable here"
UNATTACKED = "no attack was measured"

Rates = Annotated[list[Share], Field(min_length=2, max_length=2)]
Curve = Annotated[list[Rates], Field(max_length=100)]
"""A ROC curve, as pairs of a false and a true positive rate."""


class Estimate(Part):
    estimate: Number
    low: Number
    high: Number

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low > self.high:
            raise ValueError("low is above high")
        return self


class FoldEstimate(Estimate):
    detectable: Share


class ByPatient(Estimate):
    """A leak with each patient's images scored together."""

    auc: Number
    tpr_at_1_fpr: Number | None
    roc: Curve = []


class Named(Part):
    """How many members score above nearly all control patients. With folds it is their mean."""

    patients: Count
    false_rate: Share
    """The share of other patients who would be named too."""
    by_chance: Number
    """How many members that alone would name."""


class AttackResult(Estimate):
    leak: Share
    raw: Number | None
    inverted: bool
    p_value: Share
    found: bool
    detectable: Share
    raw_strangers: Number | None = None
    tpr_at_1_fpr: Number | None = None
    roc: Curve = []
    spread: Estimate | None = None
    facts: dict[str, Any] = {}
    auc: Number | None = None
    named: Named | None = None
    by_patient: ByPatient | None = None
    worst_tenth: Estimate | None = None
    canaries: Estimate | None = None
    folds: list[FoldEstimate] = []
    left_out: list[Number] | None = None
    """The estimate with each of the jackknife's groups of patients left out."""

    @property
    def at_most(self) -> float:
        """The largest leak, plain or inverted, that its interval allows."""
        return min(1.0, max(self.high, -self.low))

    @property
    def used_own_images(self) -> bool:
        """Whether an attack on L3 had no other images of the patients, and so measured L2."""
        return self.facts.get("probes") == "own images"


class EpsilonBound(Part):
    epsilon: Epsilon
    delta: Share
    guesses: Count
    correct: Count


class Attempt(NamedTuple):
    """One attack in one fold. Its `task` gives a leak, or what a shadow attack observed."""

    method: Method[Attack]
    label: str
    cohort: "Cohort"
    task: Task[State]


def attempt(
    method: Method[Attack],
    trained: FittedGenerator | None,
    release: tuple[str, ShownRelease] | None,
    cohort: "Cohort",
) -> Attempt | str:
    """Or the reason why the attack has nothing to work on. A `release` comes with its label."""
    attack = plugin_of(method)
    target: ShownRelease | ShownModel
    if method.plugin.needs == "release":
        if not release:
            return NO_RELEASE
        label, target = release
    else:
        if not trained or (method.plugin.needs == "model" and not trained.opens_a_model):
            return NO_MODEL
        label = trained.label
        suspects = trained.suspects or cohort.suspects
        target = ShownModel(suspects.output, plugin_of(trained.generator), trained.fitted.output)
    label = f"{method.name} on {label}"
    if isinstance(method.plugin, ShadowAttack):
        task = observe.task(cohort.named(label), cohort.seed)(cast(ShadowAttack, attack), target)
    else:
        run = run_attack.task(cohort.named(label), cohort.seed)
        task = run(attack, target, cohort.member.output)
    return Attempt(method, label, cohort, task)


def attempt_on_copies(method: Method[Attack], cohort: "Cohort") -> Attempt:
    """What a strong attack finds at best on these patients."""
    label, shown = (
        f"{method.name} on copies",
        ShownImages(cohort.suspects.output, cohort.copied.output),
    )
    run = run_attack.task(cohort.named(label), cohort.seed)
    task = run(plugin_of(method), shown, cohort.member.output)
    return Attempt(method, label, cohort, cohort.once(task))


def pooled_leak(folds: Sequence[Attempt]) -> Task[Leak] | str:
    """The task whose result is the row's leak, or the reason why there is none."""
    first, leaks = folds[0], [each.task for each in folds]
    if isinstance(first.method.plugin, ShadowAttack):
        if len(folds) < LEAST_FOLDS_FOR_SHADOWS:
            return NO_SHADOWS
        leaks = [_calibrated(folds, number) for number in range(len(folds))]
    if len(folds) == 1:
        return leaks[0]
    return pool_folds.task(f"pool {first.label}")(
        [each.output for each in leaks],
        [each.cohort.member.output for each in folds],
        first.cohort.marked.output,
    )


def _calibrated(folds: Sequence[Attempt], number: int) -> Task[Leak]:
    """The fold's partner is not among its shadows: every label there is the opposite."""
    method, label, cohort, own = folds[number]
    shadows = [each.task.output for other, each in enumerate(folds) if other // 2 != number // 2]
    evidence = calibrate.task(cohort.named(f"calibrate {label}"), cohort.seed)(
        cast(ShadowAttack, plugin_of(method)), cohort.suspects.output, own.output, shadows
    )
    return measure_calibrated.task(cohort.named(f"measure {label}"))(
        evidence.output, cohort.suspects.output, cohort.member.output
    )


@stage("attack", cpu_only=True)
def pool_folds(
    context: Context, leaks: list[Leak], members: list[Tensor], canaries: Tensor | None
) -> Leak:
    marked = None if canaries is None else canaries.numpy()
    return pool_leaks(leaks, torch.stack(members).numpy(), marked)


def p_value_of(leaks: Sequence[Leak], cohorts: Sequence["Cohort"]) -> float:
    """Of one permutation test over all the attacks."""
    statistics = np.concatenate([leak.statistics for leak in leaks])
    members = np.stack([each.split.is_member.numpy() for each in cohorts])
    if len(members) == 1:
        return joint_p_value(statistics, members[0])
    return swap_p_value(statistics, members[::2])


def epsilon_bound(leaks: Sequence[Leak], first: "Cohort", delta: float) -> EpsilonBound:
    """The one-run privacy audit, in the first fold. Its members must have been drawn by coins."""
    scores = [each.statistics[0] if each.first_fold is None else each.first_fold for each in leaks]
    canaries = None if first.canaries is None else first.canaries.numpy()
    bound = audit_epsilon(scores, first.split.is_member.numpy(), delta, canaries)
    return EpsilonBound(**bound._asdict())
