"""The checks, before any release, that members and control patients are alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ..contracts import Attack, Context, Suspects, Target, to_images
from ..engine.task import Task, plugin_of, stage
from ..statistics.balance import LEVEL, MOST_PATIENTS, check_balance, patient_looks
from ..suites.declarations import is_strong
from ..suites.method import Method
from .attacks import measure_attack
from .leaks import Estimate
from .parts import Number, Part, Share

if TYPE_CHECKING:
    from .cohort import Cohort

LEAST_FOR_PLACEBO = 4


class Placebo(Estimate):
    """The membership leak that seems to be there when the release owes the members nothing."""

    p_value: Share


class BalanceTest(Part):
    """Whether members and controls can be told apart before any release."""

    auc: Number | None = None
    p_value: Share | None = None
    """Both are those of a classifier."""
    placebo: Placebo | None = None
    differ: bool | None = None


class Balance(BalanceTest):
    comparable: bool


def balance_of(cohort: "Cohort", attacks: Sequence[Method[Attack]] = ()) -> Task[dict[str, Any]]:
    """If the strong attack on membership is among the `attacks`, it is tried on a placebo."""
    strong = (x for x in attacks if is_strong(type(x.plugin)) and x.plugin.measures == "L2")
    return measure_balance.task("compare members with control patients", cohort.seed)(
        cohort.suspects.output, cohort.member.output, next(map(plugin_of, strong), None)
    )


@stage("balance", cpu_only=True)
def measure_balance(
    context: Context, suspects: Suspects, member: Tensor, attack: Attack | None
) -> dict[str, Any]:
    some = suspects.targets.take(suspects.targets.patients < MOST_PATIENTS)
    found: dict[str, Any] = check_balance(patient_looks(some), member, context.seed)
    if attack and member.sum() >= LEAST_FOR_PLACEBO:
        target, kept = placebo(suspects, member, context)
        leak = measure_attack(attack, target, member[kept], context).public
        found["placebo"] = {name: leak[name] for name in Placebo.model_fields}
        found["differ"] |= found["placebo"]["p_value"] <= LEVEL
    return found


def placebo(suspects: Suspects, member: Tensor, context: Context) -> tuple[Target, Tensor]:
    """Half of the members' real images as a release, and the suspects who are left to attack."""
    members = member.nonzero()[:, 0]
    released = members[torch.randperm(len(members), generator=context.generator("placebo"))[::2]]
    targets, is_released = suspects.targets, torch.isin(suspects.targets.patients, released)
    rest = targets.take(~is_released)
    kept, numbers = rest.patients.unique(return_inverse=True)
    others = Suspects(replace(rest, patients=numbers), rest.take(kept[:0]), suspects.reference)
    return Target(others, to_images(targets.pixels[is_released])), kept
