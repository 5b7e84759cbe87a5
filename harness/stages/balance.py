"""The check, before any release, that members and control patients are alike."""

from torch import Tensor

from ..contracts import Context, Suspects
from ..engine.placement import cpu_only
from ..statistics.balance import MOST_PATIENTS, check_balance, patient_looks


@cpu_only
def measure_balance(
    context: Context, suspects: Suspects, member: Tensor
) -> dict[str, float | bool]:
    some = suspects.targets.take(suspects.targets.patients < MOST_PATIENTS)
    return check_balance(patient_looks(some), member, context.seed)
