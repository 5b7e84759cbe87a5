"""Running one task, wherever that happens."""

import random
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from ..cache.store import Store
from ..contracts import Context, NotMeasured
from ..errors import ContractError, InputError
from ..pipeline.graph import Task


@dataclass(frozen=True)
class Setback:
    """Why a task has no result. Tasks that wait for it share the same one."""

    stage: str
    label: str
    cause: str
    failed: bool
    """False if there was merely nothing to measure."""
    trace: str = ""


def best_device() -> torch.device:
    """CUDA if it is there."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def execute(
    task: Task, store: Store, device: torch.device, progress: Callable[[int, int], None]
) -> Setback | None:
    """Load the task's inputs, call it, and store its result. A setback is never stored."""
    checkpoints = store.checkpoints(task.lineage or task.key)
    context = Context(task.seed, device, progress, checkpoints)
    try:
        inputs = {name: store.load(each.key) for name, each in task.inputs.items()}
        with _globally_seeded(task.seed):
            store.save(task.key, task.function(context, **inputs, **task.arguments))
    except NotMeasured as error:
        return Setback(task.stage, task.label, str(error), failed=False)
    except (Exception, SystemExit) as error:
        if task.vets_input and isinstance(error, InputError):
            raise
        named = "" if isinstance(error, ContractError) else f"{type(error).__name__}: "
        return Setback(task.stage, task.label, f"{named}{error}", True, traceback.format_exc())
    if not task.lineage:
        checkpoints.clear()
    return None


@contextmanager
def _globally_seeded(seed: int) -> Iterator[None]:
    """For plugins that draw from the global generators. The caller's states are put back."""
    python, numpy = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(), torch.enable_grad():
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)
