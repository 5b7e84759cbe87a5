"""The default engine: one task after another, in this process unless it must be isolated."""

from contextlib import ExitStack, closing
from functools import partial

import torch

from ..cache.store import Store
from .engine import Engine
from .execute import execute
from .frontier import Frontier
from .isolation import Child, thread_limits


def run_in_process(frontier: Frontier, store: Store, engine: Engine) -> None:
    with ExitStack() as stack:
        child = None
        if any(map(engine.isolates, frontier.tasks)):
            setup = stack.enter_context(engine.setup(store, frontier.tasks))
            limits = thread_limits(torch.get_num_threads())
            child = stack.enter_context(closing(Child(setup, limits)))
        while task := frontier.take():
            progress = partial(frontier.progress, task)
            if child and engine.isolates(task):
                frontier.finish(task, child.run(engine.job(task), progress))
            else:
                frontier.finish(task, execute(task, store, progress))
