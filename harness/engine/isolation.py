"""Running tasks in a child process, which can be timed and killed, and whose death is its own."""

import pickle  # noqa: TID251 - to and from our own child, through a pipe
import queue
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from subprocess import PIPE
from typing import IO, Any

from .launcher import Launched
from .messages import Failure, Greeting, Job, Setup

TRIES = 2
"""A process may be killed through no fault of its task, which then goes on from its checkpoint."""
POLL_SECONDS = 0.2


class Died(Exception):
    """The child ended without an answer."""


class Child:
    """One process at a time, started when it is first needed and again after it has died."""

    def __init__(self, setup: Setup, environment: Mapping[str, str]) -> None:
        self.setup, self.environment = setup, environment
        self._launched: Launched | None = None
        self._greeting, self._closed = Greeting(), False
        self._answers: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()

    def start(self) -> Greeting:
        """Whether the process can stand in for the driver."""
        with suppress(Died):  # A second death is more than bad luck.
            self._greet()
        return self._greet()

    def _greet(self) -> Greeting:
        if self._launched is None or self._launched.process.poll() is not None:
            self._stop()
            self._launched = Launched(f"{__package__}.child", self.environment, stdout=PIPE)
            if self._closed:  # By another thread, which may have missed the new process.
                self._stop()
            self._answers = queue.SimpleQueue()
            pipe = self._launched.process.stdout, self._answers
            threading.Thread(target=_listen, args=pipe, daemon=True).start()
            self._greeting = self._ask(self.setup, lambda done, total: None, None)
        return self._greeting

    def run(
        self,
        job: Job,
        progress: Callable[[int, int], None],
        retrying: Callable[[str], None] = lambda cause: None,
    ) -> Failure | None:
        """As `execute`. An exit, a crash and a hang are failures too."""
        cause, details = "the run was stopped", ""
        for deaths in range(TRIES):
            if self._closed:
                break
            if deaths:
                retrying(cause)
            try:
                if refusal := self._greet().refusal:
                    cause = "the code or the cache changed while the run went on. Run again"
                    details = f"A new process was refused, since {refusal}"
                    break
                failure: Failure | None = self._ask(job.task, progress, job.time_limit)
                if failure and failure.lost_card:
                    self._stop()
                return failure
            except Died as error:
                cause = str(error)
            except TimeoutError:
                cause = f"it was stopped at the time limit of {job.time_limit:g} seconds"
                break
        self._stop()
        return Failure(job.stage, job.label, cause, details=details)

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        if self._launched:
            self._launched.end()

    def _ask(self, order: object, progress: Callable[[int, int], None], limit: float | None) -> Any:
        assert self._launched
        process, deadline = self._launched.process, None
        assert process.stdin
        with suppress(OSError, ValueError):  # It is dead, which the loop finds out.
            pickle.dump(order, process.stdin)
            process.stdin.flush()
        while deadline is None or time.monotonic() < deadline:
            status = process.poll()
            try:
                kind, value = self._answers.get(timeout=POLL_SECONDS)
            except queue.Empty:
                if status is not None:
                    raise Died(_death(status)) from None
                continue
            if kind == "answer":
                return value
            # The clock starts with the work, and not with waiting for another run's lock.
            if limit and deadline is None:
                deadline = time.monotonic() + limit
            progress(*value)
        raise TimeoutError


def _listen(pipe: IO[bytes], answers: "queue.SimpleQueue[tuple[str, Any]]") -> None:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            answers.put(pickle.load(pipe))


def _death(status: int) -> str:
    if status >= 0:
        return f"its process exited with status {status}"
    hint = ", as happens when the machine runs out of memory" if status == -9 else ""
    return f"its process was killed by signal {-status}{hint}"
