"""Getting a Dask client: of a cluster that is started here, or of the user's."""

import json
import logging
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import dask.config
import distributed
import torch

from ..cache.store import Store
from ..errors import InputError
from .cluster import Cluster
from .engine import Engine
from .launcher import Launched, thread_limits
from .local_worker import LOOPBACK, NO_HTTP, QUIET
from .ready import ReadyTasks

CONNECT_SECONDS = 10


def run_on_workers(ready: ReadyTasks, store: Store, engine: Engine) -> None:
    connect = _local if engine.scheduler is None else _joined
    with engine.setup(store, ready.tasks) as setup, connect(engine, ready) as cluster:
        cluster.run(setup)


@contextmanager
def _joined(engine: Engine, ready: ReadyTasks) -> Iterator[Cluster]:
    try:
        client = distributed.Client(engine.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(f"{engine.scheduler}: cannot join this scheduler: {error}") from error
    with _leaving(client):
        if not client.nthreads():
            ready.activity.log("Waiting for workers to join the scheduler")
        yield Cluster(client, engine, ready)


@contextmanager
def _leaving(client: Any) -> Iterator[None]:
    """Close the client. One that is trying to reconnect would log its cancellation as an error."""
    try:
        yield
    finally:
        logger = logging.getLogger("distributed.client")
        was_disabled, logger.disabled = logger.disabled, True
        try:
            client.close()
        finally:
            logger.disabled = was_disabled


@contextmanager
def _local(engine: Engine, ready: ReadyTasks) -> Iterator[Cluster]:
    """Whoever can connect can run code, so this is on loopback, and under TLS even there."""
    cards = [*engine.cards, *[""] * (engine.workers or 1)]
    if not engine.gpus and torch.cuda.is_available():
        ready.activity.log("Warning: --workers alone uses no GPU. Add --gpus", "yellow")
    security = distributed.Security.temporary()
    with (
        dask.config.set(NO_HTTP | QUIET),
        distributed.LocalCluster(
            n_workers=0,
            host=LOOPBACK,
            protocol="tls",
            security=security,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
        ) as scheduler,
        closing(distributed.Client(scheduler, set_as_default=False)) as client,
        closing(_Workers(scheduler.scheduler_address, security, cards)) as workers,
    ):
        yield Cluster(client, engine, ready, frozenset(map(bool, cards)), workers.tend)


class _Workers:
    """A process for each card, "" being none.

    They are not left to Dask's nanny, which would run the user's script again in each of them.
    """

    def __init__(self, address: str, security: Any, cards: Sequence[str]) -> None:
        self.cards = cards
        self.order = {
            "address": address,
            "certificate": security.tls_worker_cert,
            "key": security.tls_worker_key,
        }
        shares = 1 if "OMP_NUM_THREADS" in os.environ else len(cards)
        self.limits = thread_limits(max(1, torch.get_num_threads() // shares))
        self.workers = [self._start(card) for card in cards]

    def _start(self, card: str) -> Launched:
        environment = {**self.limits, "CUDA_VISIBLE_DEVICES": card}
        worker = Launched(f"{__package__}.local_worker", environment, stdout=subprocess.DEVNULL)
        pipe = worker.process.stdin
        assert pipe
        # Through the pipe, since a command line is there for every user to read.
        pipe.write(json.dumps({**self.order, "gpu": bool(card)}).encode() + b"\n")
        pipe.flush()
        return worker

    def tend(self) -> None:
        for index, worker in enumerate(self.workers):
            status = worker.process.poll()
            if status is not None and status > 0:
                raise InputError(f"a worker could not run: it exited with status {status}")
            if status is not None:
                worker.end()
                self.workers[index] = self._start(self.cards[index])

    def close(self) -> None:
        for worker in self.workers:
            worker.end()
