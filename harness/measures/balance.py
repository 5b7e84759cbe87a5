"""The check, before any release, that members and control patients are alike."""

from typing import TYPE_CHECKING, Any

from torch import Tensor

from ..contracts import Context, Suspects
from ..engine.task import Task, stage
from ..statistics.balance import MOST_PATIENTS, check_balance, patient_looks
from .parts import Number, Part, Share

if TYPE_CHECKING:
    from .cohort import Cohort


class BalanceTest(Part):
    """Whether members and controls can be told apart before any release."""

    auc: Number | None = None
    p_value: Share | None = None
    differ: bool | None = None


class Balance(BalanceTest):
    comparable: bool


def balance_of(cohort: "Cohort") -> Task[dict[str, Any]]:
    label = "compare members with control patients"
    return measure_balance.task(label, cohort.seed)(cohort.suspects.output, cohort.member.output)


@stage("balance", cpu_only=True)
def measure_balance(context: Context, suspects: Suspects, member: Tensor) -> dict[str, Any]:
    some = suspects.targets.take(suspects.targets.patients < MOST_PATIENTS)
    return check_balance(patient_looks(some), member, context.seed)
