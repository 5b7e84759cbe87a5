"""What runs on a Dask worker. It hands each task to a child, which alone imports torch.

So a plugin cannot take the worker with it or starve its heartbeat, and each run gets the code that
is on the disk, however long the worker has lived.
"""

from contextlib import suppress
from dataclasses import replace

from distributed import get_worker

from .isolation import Child, Died
from .messages import Failure, Greeting, Job, Setup

_children: dict[str, Child] = {}


def greet(run: str, setup: Setup) -> Greeting:
    """Start this run's child. A worker with the resource GPU counts as having one."""
    child = _children[run] = Child(setup, {})
    with suppress(Died):  # A second death is more than bad luck.
        child.greet()
    greeting = child.greet()
    return replace(greeting, gpu=greeting.gpu or "GPU" in get_worker().state.total_resources)


def relay(run: str, job: Job, number: int) -> Failure | None:
    """Run a job. Its progress goes to the topic `run`, under its `number`."""
    worker = get_worker()
    return _children[run].run(job, lambda *progress: worker.log_event(run, [number, *progress]))


def dismiss(run: str) -> None:
    if run in _children:
        _children.pop(run).close()
