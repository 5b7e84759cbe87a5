"""Computing tasks in this process, with no cache and no files."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import replace
from typing import TypeVar
from weakref import WeakKeyDictionary

import torch

from ..cache.code import is_ours
from ..cache.state import as_stored
from ..contracts import Context, NotMeasured, State
from ..contracts.context import Progress
from .devices import CPU, best_device, turn_off_tf32
from .execute import globally_seeded
from .messages import Failure
from .task import Task, mapped

T = TypeVar("T")
Watch = Callable[[str], AbstractContextManager[Progress]]
"""From a task's label to what is told of its progress."""


class InMemory:
    """Keeps each result for as long as its task lives. Errors are raised as they are."""

    def __init__(self, watch: Watch | None = None, device: torch.device | None = None) -> None:
        self._results: WeakKeyDictionary[Task, State] = WeakKeyDictionary()
        self._watch, self._device = watch, device
        self._kept: dict[tuple[str, int], tuple[object, State]] = {}

    def result(self, task: Task[T]) -> T:
        if task not in self._results:
            self._results[task] = self._computed(task)
        found: T = self._results[task]
        return found

    def _computed(self, task: Task) -> State:
        # A stranger's plugin may change what it is given, and other tasks share it.
        is_trusted = all(is_ours(type(each).__module__) for each in task.plugins)
        given = task.given(self.result if is_trusted else lambda x: deepcopy(self.result(x)))
        device = CPU if task.cpu_only else self._device or best_device()
        if device != CPU:
            turn_off_tf32()
        context = Context(task.seed, device, kept=self._kept if is_trusted else {})
        watched = self._watch(task.label) if self._watch else nullcontext(context.progress)
        with watched as progress, globally_seeded(task.seed, device):
            result = task.function(replace(context, progress=progress), **given)
        return result if device == CPU else as_stored(result)

    def resolved(self, planned: T) -> T:
        """A list or a tuple of tasks' outputs, with the results in their places."""
        found: T = mapped(lambda x: self.result(x) if isinstance(x, Task) else x, planned)
        return found

    def outcome(self, task: Task[T]) -> T | Failure:
        try:
            return self.result(task)
        except NotMeasured as error:
            return Failure(task.stage, task.label, str(error), "unmeasured")
