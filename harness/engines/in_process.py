"""The default engine: one task after another, in this process."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import torch

from ..cache.store import Store
from ..pipeline.graph import DATA, Task
from .execute import Setback, execute

Watch = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]


def run_in_process(
    tasks: Sequence[Task], store: Store, device: torch.device, watch: Watch
) -> dict[str, Setback]:
    """Run tasks in the order given, and return the setbacks by key."""
    setbacks: dict[str, Setback] = {}
    for task in tasks:
        inherited = [setbacks[each.key] for each in task.inputs.values() if each.key in setbacks]
        with nullcontext(lambda *_: None) if task.stage == DATA else watch(task.label) as progress:
            setback = inherited[0] if inherited else execute(task, store, device, progress)
        if setback:
            setbacks[task.key] = setback
    return setbacks
