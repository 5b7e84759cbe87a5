"""Bringing in the labels of a row's folds, and making one result of them. No plugin runs here."""

from typing import Any

from torch import Tensor

from ..contracts import Context, ImageScores, PatientScores, Suspects
from ..engine.placement import cpu_only
from ..statistics.leak import Leak, measure_leak
from ..statistics.pooling import pool_leaks

KINDS = {each.__name__: each for each in (ImageScores, PatientScores)}


@cpu_only
def measure_fold(
    context: Context, evidence: tuple[str, dict[str, Any]], suspects: Suspects, member: Tensor
) -> Leak:
    """`evidence` is what `shadows.calibrate` gave."""
    kind, fields = evidence
    return measure_leak(KINDS[kind](**fields), suspects.targets.patients, member, in_folds=True)


@cpu_only
def pool_folds(context: Context, members: Tensor, canaries: Tensor | None, **folds: Leak) -> Leak:
    marked = None if canaries is None else canaries.numpy()
    return pool_leaks([folds[name] for name in sorted(folds)], members.numpy(), marked)
