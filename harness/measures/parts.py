"""What the stored results of all measurements are made of."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=0, le=10**12)]
Number = Annotated[float, Field(ge=-1e100, le=1e100)]
Share = Annotated[float, Field(ge=0, le=1)]
Epsilon = Annotated[float, Field(ge=0, le=1e100)]
Name = Annotated[str, Field(min_length=1)]

R = TypeVar("R", bound="Part")


class Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow")

    def stored(self) -> dict[str, Any]:
        """As the plain values that a file holds."""
        return self.model_dump(exclude_unset=True)


class FailedStage(Part):
    stage: str
    cause: str


def in_every_fold(pooled: Callable[[list[R]], R]) -> Callable[[Sequence[R | None]], R | None]:
    """A row has a figure only if each of its folds has it."""

    def if_complete(folds: Sequence[R | None]) -> R | None:
        found = [each for each in folds if each]
        return pooled(found) if len(found) == len(folds) else None

    return if_complete


def mean_of_folds(folds: Sequence[R | None]) -> R | None:
    def mean(found: list[R]) -> R:
        return type(found[0]).model_validate(_mean([each.stored() for each in found]))

    return in_every_fold(mean)(folds)


def _mean(values: list[Any]) -> Any:
    first = values[0]
    if None in values:
        return None
    if all(each == first for each in values):
        return first
    if isinstance(first, dict):
        return {name: _mean([each.get(name) for each in values]) for name in first}
    return round(fmean(values)) if all(isinstance(each, int) for each in values) else fmean(values)
