"""Running one task, wherever that happens."""

import gc
import random
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch

from ..cache.state import Damaged, Unwritable
from ..cache.store import Store
from ..contracts import Context, NotMeasured, State
from ..errors import ContractError, InputError
from ..pipeline.graph import Task
from .cost import measured
from .messages import Setback

MOST_HALVINGS = 6

Progress = Callable[[int, int], None]


def best_device() -> torch.device:
    """CUDA if it is there."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def execute(task: Task, store: Store, progress: Progress) -> Setback | None:
    """Load the task's inputs, call it, and store its result. A setback is never stored."""
    with store.computing(task.key):
        if task.key in store:  # Another run was quicker.
            return None
        progress(0, 0)
        try:
            _call_and_store(task, store, progress)
        except Damaged as error:
            return Setback(task.stage, task.label, str(error), "lost input")
        except NotMeasured as error:
            return Setback(task.stage, task.label, str(error), "unmeasured")
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a plugin can raise anything
            if isinstance(error, InputError if task.vets_input else Unwritable):
                return Setback(task.stage, task.label, str(error), "fatal")
            return Setback(task.stage, task.label, describe(error), trace=traceback.format_exc())
        store.checkpoints(task.key).clear()
    return None


def describe(error: BaseException) -> str:
    """An error in one line. A broken contract says enough without its type."""
    return str(error) if isinstance(error, ContractError) else f"{type(error).__name__}: {error}"


def _call_and_store(task: Task, store: Store, progress: Progress) -> None:
    device = torch.device("cpu") if task.cpu_only else best_device()
    checkpoints = store.checkpoints(task.lineage or task.key)
    with measured(device) as cost:
        for halvings in range(MOST_HALVINGS + 1):
            inputs, digests = _inputs(task, store)
            journal = store.journal(task.key)
            context = Context(task.seed, device, progress, checkpoints, journal, halvings)
            try:
                with globally_seeded(task.seed):
                    result = task.function(context, **inputs, **task.arguments)
                break
            except (MemoryError, RuntimeError) as error:
                if halvings == MOST_HALVINGS or not _out_of_memory(error):
                    raise
            gc.collect()
            torch.cuda.empty_cache()
    store.save(task.key, result, {"stage": task.stage, "inputs": digests, **cost})
    # Another process may be next on this GPU.
    torch.cuda.empty_cache()


def _inputs(task: Task, store: Store) -> tuple[dict[str, Any], dict[str, str]]:
    """Every input is tried, so that all which are damaged are found at once."""
    states: dict[str, State] = {}
    digests = {}
    for name, each in task.inputs.items():
        if header := store.header(each.key):
            with suppress(Damaged):
                states[name], digests[each.key] = store.load(each.key), header.digest
    if len(states) < len(task.inputs):
        raise Damaged("an input is damaged, or gone from the cache")
    return states, digests


def _out_of_memory(error: Exception) -> bool:
    # torch's CPU allocator and the CUDA libraries raise a plain RuntimeError.
    said = any(each in str(error) for each in ("out of memory", "allocate memory", "ALLOC_FAILED"))
    return said or isinstance(error, MemoryError | torch.OutOfMemoryError)


@contextmanager
def globally_seeded(seed: int) -> Iterator[None]:
    """For plugins that draw from the global generators. What they may have set is put back."""
    python, numpy = random.getstate(), np.random.get_state()
    threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
    with torch.random.fork_rng(), torch.enable_grad():
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)
            torch.set_default_dtype(dtype)
            if torch.get_num_threads() != threads:
                torch.set_num_threads(threads)
