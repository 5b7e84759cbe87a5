"""Computing tasks in this process, with no cache and no files."""

from copy import deepcopy
from typing import TypeVar

from ..cache.state import as_stored
from ..contracts import Context, NotMeasured, State
from .devices import CPU, best_device
from .execute import globally_seeded
from .messages import Failure
from .task import Task, mapped

T = TypeVar("T")


class InMemory:
    """Keeps each result for as long as it lives. Errors are raised as they are."""

    def __init__(self) -> None:
        self._results: dict[Task, State] = {}

    def result(self, task: Task[T]) -> T:
        if task not in self._results:
            # A plugin may change what it is given, and other tasks share it.
            inputs = (lambda each: deepcopy(self.result(each))) if task.plugins else self.result
            given, device = task.given(inputs), CPU if task.cpu_only else best_device()
            with globally_seeded(task.seed, device):
                result = task.function(Context(task.seed, device), **given)
            self._results[task] = result if device == CPU else as_stored(result)
        found: T = self._results[task]
        return found

    def resolved(self, planned: T) -> T:
        """A list or a tuple of tasks' outputs, with the results in their places."""
        found: T = mapped(lambda x: self.result(x) if isinstance(x, Task) else x, planned)
        return found

    def outcome(self, task: Task[T]) -> T | Failure:
        try:
            return self.result(task)
        except NotMeasured as error:
            return Failure(task.stage, task.label, str(error), "unmeasured")
