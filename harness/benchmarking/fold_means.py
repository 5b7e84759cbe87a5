"""One row's figures from those of its folds. Averages, except where one bad fold should count."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, TypeVar

from ..results.model import Copies, Guarantee, Part, Usable

P = TypeVar("P", bound=Part)


def mean_of_folds(parts: Sequence[P | None]) -> P | None:
    """None unless every fold has it."""
    found = [each for each in parts if each]
    if len(found) < len(parts):
        return None
    return type(found[0]).model_validate(_mean([each.stored() for each in found]))


def most_copies(folds: Sequence[Copies | None]) -> Copies | None:
    """For each role, the count of the fold that has most."""
    found = [each.stored() for each in folds if each]
    if len(found) < len(folds):
        return None
    return Copies(**{role: max(each[role] for each in found) for role in found[0]})


def least_usable(folds: Sequence[Usable | None]) -> Usable | None:
    found = [each for each in folds if each]
    if len(found) < len(folds):
        return None
    return Usable(distinct=min(x.distinct for x in found), misfit=max(x.misfit for x in found))


def weakest_claim(folds: Sequence[Guarantee | None]) -> Guarantee | None:
    found = [each for each in folds if each]
    if len(found) < len(folds):
        return None
    return Guarantee(
        epsilon=max(each.epsilon for each in found),
        delta=max(each.delta for each in found),
        void=next((each.void for each in found if each.void), None),
        given_roles=any(each.given_roles for each in found),
    )


def _mean(values: list[Any]) -> Any:
    first = values[0]
    if None in values:
        return None
    if all(each == first for each in values):
        return first
    if isinstance(first, dict):
        return {name: _mean([each.get(name) for each in values]) for name in first}
    return round(fmean(values)) if all(isinstance(each, int) for each in values) else fmean(values)
