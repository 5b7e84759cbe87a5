"""The Dask engine: check each worker that joins, give it one ready task at a time, and miss it."""

import itertools
import logging
import queue
import time
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import distributed

from ..errors import InputError
from . import relay
from .engine import Engine
from .messages import Failure, Greeting, Setup
from .ready import ReadyTasks
from .task import Task

CONNECT_SECONDS = 10
SURVEY_SECONDS = 0.5
GREETING_SECONDS = 60
"""For so long, a worker that has not answered yet may still prove the better place for a task."""
RESULT_SECONDS = 30
IDLE_SECONDS = 600
MOST_LOSSES = 5


def run_on_cluster(ready: ReadyTasks, setup: Setup, engine: Engine) -> None:
    try:
        client = distributed.Client(engine.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(f"{engine.scheduler}: cannot join this scheduler: {error}") from error
    try:
        if not client.nthreads():
            ready.activity.log("Waiting for workers to join the scheduler")
        Cluster(client, engine, ready).run(setup)
    finally:
        # A client that is trying to reconnect would log its cancellation as an error.
        logger = logging.getLogger("distributed.client")
        was_disabled, logger.disabled = logger.disabled, True
        try:
            client.close()
        finally:
            logger.disabled = was_disabled


@dataclass
class Slot:
    """A worker, and what it has been asked."""

    future: Any
    greeting: Greeting | None = None
    task: Task | None = None
    number: int = -1
    joined: float = field(default_factory=time.monotonic)


class Cluster:
    """Tasks are pinned to checked workers, so none waits on a resource that nobody has."""

    def __init__(self, client: Any, engine: Engine, ready: ReadyTasks) -> None:
        self.client, self.engine, self.ready = client, engine, ready
        self.had_gpu = False
        self.name, self.numbers = f"harness-{uuid.uuid4().hex}", itertools.count()
        self.slots: dict[str, Slot] = {}
        self.kinds_present: set[bool] = set()
        self.losses = Counter[Task]()
        self.events: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def run(self, setup: Setup) -> None:
        """Until nothing is left. With no worker it waits, as a job queue needs."""
        setup, surveyed = replace(setup, idle_seconds=IDLE_SECONDS), 0.0
        self.client.subscribe_topic(self.name, lambda event: self.events.put(event[1]))
        try:
            while self.ready.left:
                if time.monotonic() - surveyed > SURVEY_SECONDS:
                    self._survey(setup)
                    surveyed = time.monotonic()
                self._assign()
                with suppress(queue.Empty):
                    self._handle(self.events.get(timeout=SURVEY_SECONDS))
                self.ready.tick()
        finally:
            # The cluster may be why the run ends, and then its children end by themselves.
            if self.client.status == "running":
                with suppress(OSError):
                    self.client.run(relay.dismiss, self.name, on_error="ignore")

    def _survey(self, setup: Setup) -> None:
        self._require_scheduler()
        with suppress(OSError):  # The client is about to notice.
            present = self.client.nthreads().keys()
            for address in self.slots.keys() - present:
                self._lose(self.slots.pop(address), "its worker died")
            for address in present - self.slots.keys():
                self.slots[address] = Slot(self._submit(address, relay.greet, setup))
        self._say_if_waiting()

    def _require_scheduler(self) -> None:
        if self.client.status != "running":
            raise InputError(
                "the scheduler is gone. Finished work is kept, so the same command goes on from "
                "here once it is back"
            )

    def _say_if_waiting(self) -> None:
        """A run that has lost its last worker, or its last with a GPU, would look like a hang."""
        answers = [slot.greeting for slot in self.slots.values()]
        usable = {each.gpu for each in answers if each and not each.refusal}
        if gone := self.kinds_present - usable:
            if not usable:
                self.ready.activity.log("No worker is left. Waiting for one to join", "yellow")
            elif True in gone:
                self.ready.activity.log("No worker with a GPU is left. Waiting for one", "yellow")
        self.kinds_present = usable

    def _submit(self, address: str, function: Callable[..., Any], *arguments: Any) -> Any:
        future = self.client.submit(function, self.name, *arguments, workers=[address], pure=False)
        future.add_done_callback(self.events.put)
        return future

    def _assign(self) -> None:
        greeted = {
            address: (slot, slot.greeting.gpu)
            for address, slot in self.slots.items()
            if slot.greeting and not slot.greeting.refusal
        }
        kinds = {gpu for _, gpu in greeted.values()} | ({True} if self.had_gpu else set())
        unsure = not self.had_gpu and any(
            slot.greeting is None and time.monotonic() - slot.joined < GREETING_SECONDS
            for slot in self.slots.values()
        )
        for address, (slot, gpu) in greeted.items():
            stands_in = (not gpu) not in kinds and not unsure
            if slot.task is None and (
                task := self.ready.take(on_device=gpu or stands_in, cpu_only=not gpu or stands_in)
            ):
                slot.task, slot.number = task, next(self.numbers)
                slot.future = self._submit(address, relay.relay, self.engine.job(task), slot.number)

    def _handle(self, event: Any) -> None:
        """An event is a task's progress, or a future that is done."""
        for address, slot in list(self.slots.items()):
            if isinstance(event, list | tuple):
                if slot.task and slot.number == event[0]:
                    self.ready.progress(slot.task, *event[1:])
            elif slot.future is event:
                self._answered(address, slot)

    def _answered(self, address: str, slot: Slot) -> None:
        try:
            answer = slot.future.result(timeout=RESULT_SECONDS)
        except Exception as error:  # noqa: BLE001 - whatever another machine raised
            self._require_scheduler()
            cause = f"{type(error).__name__}: {error}"
            # An answer that was lost on its way says nothing against the worker.
            if slot.task or slot.future.status != "error" or isinstance(error, relay.Closing):
                self._lose(self.slots.pop(address), cause)
                return
            answer = Greeting(f"it cannot run the harness: {cause}")
        if slot.task:
            task, slot.task = slot.task, None
            self.ready.finish(task, answer)
            return
        slot.greeting = answer
        if all(each.greeting and each.greeting.refusal for each in self.slots.values()):
            raise InputError(f"no worker can be used. {address} is refused: {answer.refusal}")
        if answer.refusal:
            self.ready.activity.log(f"Worker {address} is refused: {answer.refusal}", "yellow")
        elif answer.gpu:
            # If it is pre-empted, a training waits for the next one, and does not crawl on a CPU.
            self.had_gpu = True

    def _lose(self, slot: Slot, cause: str) -> None:
        slot.future.cancel()
        if task := slot.task:
            self.losses[task] += 1
            if self.losses[task] < MOST_LOSSES:
                self.ready.activity.log(f"{task.label}: {cause}, so it runs again", "yellow")
                self.ready.put_back(task)
            else:
                lost = f"its worker was lost {MOST_LOSSES} times"
                self.ready.finish(task, Failure(task.stage, task.label, lost, details=cause))
