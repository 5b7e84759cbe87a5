"""The default engine: one task after another, in this process unless it must be isolated."""

from contextlib import ExitStack, closing
from functools import partial

import torch

from ..cache.store import Store
from .engine import Engine
from .execute import execute
from .isolation import Child
from .launcher import thread_limits
from .ready import ReadyTasks


def run_in_process(ready: ReadyTasks, store: Store, engine: Engine) -> None:
    with ExitStack() as stack:
        child = None
        if any(map(engine.isolates, ready.tasks)):
            setup = stack.enter_context(engine.setup(store, ready.tasks))
            limits = thread_limits(torch.get_num_threads())
            child = stack.enter_context(closing(Child(setup, limits)))
        while task := ready.take():
            progress = partial(ready.progress, task)
            if child and engine.isolates(task):
                ready.finish(task, child.run(engine.job(task), progress))
            else:
                ready.finish(task, execute(task, store, progress))
