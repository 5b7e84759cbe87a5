"""The default engine: one task after another, in this process unless it must be isolated."""

from contextlib import ExitStack, closing
from functools import partial

import torch

from ..cache.store import Store
from ..errors import InputError
from .devices import card_is_lost
from .engine import Engine
from .execute import execute
from .isolation import Child
from .launcher import thread_limits
from .ready import ReadyTasks


def run_in_process(ready: ReadyTasks, store: Store, engine: Engine) -> None:
    with ExitStack() as stack:
        child = None
        if any(map(engine.isolates, ready.tasks)):
            child = _child(stack, ready, store, engine)
        while task := ready.take(is_busy=store.is_computing):
            progress = partial(ready.progress, task)
            if engine.isolates(task) or (not task.cpu_only and card_is_lost()):
                child = child or _child(stack, ready, store, engine)
                ready.finish(task, child.run(engine.job(task), progress))
            else:
                ready.finish(task, execute(task, store, progress))


def _child(stack: ExitStack, ready: ReadyTasks, store: Store, engine: Engine) -> Child:
    if not engine.isolation:
        raise InputError(
            "after an error on the GPU, only a new process can use it. Run again without "
            "--no-isolation: finished work is kept"
        )
    setup = stack.enter_context(engine.setup(store, ready.tasks))
    return stack.enter_context(closing(Child(setup, thread_limits(torch.get_num_threads()))))
