"""The engine of `--workers` and `--gpus`: child processes of the driver, each with one task."""

import os
import queue
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial

import torch

from ..cache.store import Store
from ..errors import InputError
from .engine import Engine
from .isolation import Child, Died
from .launcher import thread_limits
from .messages import Failure, Greeting
from .ready import ReadyTasks
from .task import Task

TICK_SECONDS = 0.5


def run_on_workers(ready: ReadyTasks, store: Store, engine: Engine) -> None:
    """On the user's Dask cluster if there is one, and else on this machine."""
    with engine.setup(store, ready.tasks) as setup, ExitStack() as stack:
        if engine.scheduler is not None:
            from .cluster import run_on_cluster

            run_on_cluster(ready, setup, engine)
            return
        if not engine.gpus and torch.cuda.is_available():
            ready.activity.log("Warning: --workers alone uses no GPU. Add --gpus", "yellow")
        devices = [*engine.visible_devices, *[""] * (engine.workers or 1)]
        shares = 1 if "OMP_NUM_THREADS" in os.environ else len(devices)
        limits = thread_limits(max(1, torch.get_num_threads() // shares))
        # Entered first, so that the children are ended before their threads are waited for.
        threads = stack.enter_context(ThreadPoolExecutor(len(devices)))
        has_gpu = {}
        for device in devices:
            child = Child(setup, {**limits, "CUDA_VISIBLE_DEVICES": device})
            has_gpu[stack.enter_context(closing(child))] = bool(device)
        LocalWorkers(has_gpu, threads, ready, engine).run()


class LocalWorkers:
    """A thread waits for each child. Only the driver's thread touches `ready`, through `events`."""

    def __init__(
        self,
        has_gpu: dict[Child, bool],
        threads: ThreadPoolExecutor,
        ready: ReadyTasks,
        engine: Engine,
    ) -> None:
        self.has_gpu, self.threads, self.ready, self.engine = has_gpu, threads, ready, engine
        self.idle: list[Child] = []
        self.events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def run(self) -> None:
        for child in self.has_gpu:
            self.threads.submit(child.start).add_done_callback(self._later(self._greeted, child))
        while self.ready.left:
            for child in list(self.idle):
                gpu = self.has_gpu[child]
                if task := self.ready.take(on_device=gpu or not self.engine.gpus, cpu_only=not gpu):
                    self._give(child, task)
            with suppress(queue.Empty):
                self.events.get(timeout=TICK_SECONDS)()
            self.ready.tick()

    def _later(self, handle: Callable[..., None], *first: object) -> Callable[..., None]:
        """A callback for other threads, which leaves the call of `handle` to the driver's."""
        return lambda *rest: self.events.put(partial(handle, *first, *rest))

    def _greeted(self, child: Child, greeting: Future[Greeting]) -> None:
        try:
            if refusal := greeting.result().refusal:
                raise InputError(f"a worker is refused: {refusal}")
        except Died as error:
            raise InputError(f"a worker could not run: {error}") from error
        self.idle.append(child)

    def _give(self, child: Child, task: Task) -> None:
        self.idle.remove(child)
        progress, retrying = self._later(self.ready.progress, task), self._later(self._retry, task)
        answer = self.threads.submit(child.run, self.engine.job(task), progress, retrying)
        answer.add_done_callback(self._later(self._answered, child, task))

    def _retry(self, task: Task, cause: str) -> None:
        self.ready.activity.log(f"{task.label}: {cause}, so it runs again", "yellow")

    def _answered(self, child: Child, task: Task, answer: Future[Failure | None]) -> None:
        self.idle.append(child)
        self.ready.finish(task, answer.result())
