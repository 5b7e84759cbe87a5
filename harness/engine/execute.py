"""Running one task, wherever that happens."""

import gc
import random
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
import torch

from ..cache.loaded import watching
from ..cache.origins import Origins
from ..cache.state import Damaged, Unwritable
from ..cache.store import Store
from ..contracts import Context, NotMeasured, State
from ..contracts.context import Progress
from ..errors import InputError
from .causes import SEE_PRIVATE, is_out_of_memory, public_cause
from .cost import measured
from .devices import CPU, card_is_lost, turn_off_tf32
from .devices import best_device as best_device
from .messages import Failure
from .task import Task

MOST_HALVINGS = 6
LOST_CARD = f"it caused an error on the GPU, such as an index out of range: {SEE_PRIVATE}"


def execute(task: Task, store: Store, progress: Progress) -> Failure | None:
    """Load the task's inputs, call it, and store its result. A failure is never stored."""
    with store.computing(task.key):
        if task.key in store:  # Another run was quicker.
            return None
        progress(0, 0)
        try:
            _call_and_store(task, store, progress)
        except Damaged:
            return Failure(task.stage, task.label, "an input was lost", "lost input")
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a plugin can raise anything
            if isinstance(error, InputError if task.vets_input else Unwritable):
                return Failure(task.stage, task.label, str(error), "fatal")
            if not task.cpu_only and card_is_lost():
                trace = traceback.format_exc()
                return Failure(task.stage, task.label, LOST_CARD, details=trace, lost_card=True)
            cause = public_cause(error)
            if isinstance(error, NotMeasured):
                details = "" if cause == str(error) else str(error)
                return Failure(task.stage, task.label, cause, "unmeasured", details)
            return Failure(task.stage, task.label, cause, details=traceback.format_exc())
        store.checkpoints(task.key).clear()
    return None


def _call_and_store(task: Task, store: Store, progress: Progress) -> None:
    device = CPU if task.cpu_only else best_device()
    foreseen = {p for each in task.foreign for p in each.parts}
    watched = watching(lambda: foreseen) if task.foreign else nullcontext()
    with measured(device) as cost, watched:
        origins = Origins(task.foreign)
        for halvings in range(MOST_HALVINGS + 1):
            given = _given(task, store, origins)
            checkpoints = store.checkpoints(task.stop.lineage if task.stop else task.key, origins)
            journal = store.journal(task.key, origins)
            context = Context(task.seed, device, progress, checkpoints, journal, halvings)
            if device != CPU:
                turn_off_tf32()  # For each task, since the plugin before may have turned it on.
            try:
                with globally_seeded(task.seed, device):
                    result = task.function(context, **given)
                break
            except (MemoryError, RuntimeError) as error:
                if halvings == MOST_HALVINGS or not is_out_of_memory(error):
                    raise
            gc.collect()
            _give_back_memory(device)
    cost["resumed_seconds"] = origins.resumed_seconds
    store.save(task.key, result, {"stage": task.stage, **origins.note(), **cost})
    # Another process may be next on this GPU.
    _give_back_memory(device)


def _give_back_memory(device: torch.device) -> None:
    if device != CPU:
        torch.cuda.empty_cache()


def _given(task: Task, store: Store, origins: Origins) -> dict[str, Any]:
    """Every input is tried, so that all which are damaged are found at once."""
    damaged = []

    def load(each: Task) -> State:
        if header := store.header(each.key):
            with suppress(Damaged):
                state = store.load(each.key)
                origins.add_input(each.key, header.digest, header.note)
                return state
        damaged.append(each)
        return None

    given = task.given(load)
    if damaged:
        raise Damaged("an input is damaged, or gone from the cache")
    return given


@contextmanager
def globally_seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """For plugins that draw from the global generators. What they may have set is put back."""
    python, numpy = random.getstate(), np.random.get_state()
    threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
    # Left to itself, this would start every card that is counted, and fail on one that is unusable.
    with torch.random.fork_rng(devices=[] if device == CPU else [device]), torch.enable_grad():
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
