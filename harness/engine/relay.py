"""What runs on a Dask worker. It hands each task to a child, which alone imports torch.

So a plugin cannot take the worker with it or starve its heartbeat, and each run gets the code that
is on the disk, however long the worker has lived.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from distributed import Status, Worker, get_worker

from .isolation import Child
from .messages import Failure, Greeting, Job, Setup

POLL_SECONDS = 0.2
ENDING = Status.closing, Status.closed, Status.failed

_children: dict[tuple[str, Worker], Child] = {}
"""By run and by worker, since several workers can share a process."""


class Closing(Exception):
    """The worker is on its way out, and what it was asked is for another to do."""


def greet(run: str, setup: Setup) -> Greeting:
    """Start this run's child. A worker with the resource GPU counts as having one."""
    worker = get_worker()
    dismiss(run, worker)  # A driver that lost track of this worker greets it again.
    child = _children[run, worker] = Child(setup, {})
    with _ending_with(worker, child):
        greeting = child.start()
    return replace(greeting, gpu=greeting.gpu or "GPU" in worker.state.total_resources)


def relay(run: str, job: Job, number: int) -> Failure | None:
    """Run a job. Its progress goes to the topic `run`, under its `number`."""
    worker = get_worker()
    child = _children[run, worker]
    with _ending_with(worker, child):
        return child.run(job, lambda *progress: worker.log_event(run, [number, *progress]))


def dismiss(run: str, dask_worker: Worker) -> None:
    """End this run's child. Dask fills in a parameter of this name."""
    if child := _children.pop((run, dask_worker), None):
        child.close()


@contextmanager
def _ending_with(worker: Worker, child: Child) -> Iterator[None]:
    """End the child as soon as the worker begins to close, as when it is cancelled or cut off.

    Dask would wait for the task, and so would the worker that is given it next, for its lock.
    """
    over = threading.Event()

    def watch() -> None:
        while not over.wait(POLL_SECONDS):
            if worker.status in ENDING:
                child.close()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()
        if worker.status in ENDING:  # The child's death must not count against its task.
            child.close()
            raise Closing("its worker is closing")
