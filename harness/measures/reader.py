"""Reading finished tasks, with a note of each result that is missing."""

from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from pydantic import ValidationError

from ..engine.messages import Failure
from ..engine.task import Task
from .parts import FailedStage, Part

T = TypeVar("T")
R = TypeVar("R", bound=Part)


class Outcomes(Protocol):
    def outcome(self, task: Task[T]) -> T | Failure: ...


@dataclass
class ResultReader:
    """For one row. `causes` says why each field, by its place in results.json, has no value."""

    outcomes: Outcomes
    causes: dict[str, str] = field(default_factory=dict)
    failures: list[FailedStage] = field(default_factory=list)

    def __call__(self, task: Task[T] | str, place: str, needed: bool = False) -> T | None:
        """In place of a task may stand the reason that there is none.

        Without a result that is `needed` the row fails, even if that is nobody's fault.
        """
        if isinstance(task, str):
            self.causes[place] = task
        elif not isinstance(outcome := self.outcomes.outcome(task), Failure):
            return outcome
        elif outcome.failed or needed:
            self._fail(place, outcome.stage, outcome.cause)
        else:
            self.causes[place] = outcome.cause
        return None

    def part(self, part: type[R], task: Task | str, place: str) -> R | None:
        """A task's result, which has the fields of `part`."""
        return self.typed(part, self(task, place), place)

    def typed(self, part: type[R], values: object, place: str) -> R | None:
        """Figures that results cannot hold, such as an infinite FID, fail one row and no other."""
        try:
            return None if values is None else part.model_validate(values)
        except ValidationError:
            self._fail(place, place, "its figures are not finite, or are out of range")
            return None

    def _fail(self, place: str, stage: str, cause: str) -> None:
        self.causes[place] = f"{stage} failed"
        if (failure := FailedStage(stage=stage, cause=cause)) not in self.failures:
            self.failures.append(failure)
