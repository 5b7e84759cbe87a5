"""Where tasks run: the user's choice, checked before any work, and the engine that it means."""

import math
import os
import pickle  # noqa: TID251 - our own tasks, for our own processes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from ..cache.parsed import sources_kept_in
from ..cache.store import Store
from ..errors import InputError
from ..suites.declarations import is_built_in
from ..suites.registry import is_live, modules_of
from .devices import faults_of
from .identity import code_identity
from .messages import Job, Setup
from .task import Task

MOST_WORKERS = 256
ENCRYPTED_OR_INTERNAL = "tls://", "wss://", "inproc://"


@dataclass(frozen=True)
class Engine:
    """The options of `bench` that say where tasks run. With none, they run in this process."""

    plugin_files: Sequence[Path] = ()
    workers: int | None = None
    gpus: Sequence[int] = ()
    scheduler: Any = None
    """An address, or a Dask cluster."""
    time_limit: float | None = None
    isolation: bool = True
    allow_unencrypted: bool = False

    def __post_init__(self) -> None:
        if self.scheduler is not None and (self.workers is not None or self.gpus):
            raise InputError(
                "--scheduler joins a cluster that is already running, so it cannot be used with "
                "--workers or --gpus, which start workers here"
            )
        address = str(getattr(self.scheduler, "scheduler_address", self.scheduler))
        is_open = self.scheduler is not None and not address.startswith(ENCRYPTED_OR_INTERNAL)
        if is_open and not self.allow_unencrypted:
            raise InputError(
                f"{address}: without TLS, whoever can reach this scheduler can read the patients' "
                "images, and so can other users of its machine. Give an address that begins with "
                "tls://, as docs/workers.md shows, or else add --allow-unencrypted"
            )
        if self.workers is not None and not 1 <= self.workers <= MOST_WORKERS:
            raise InputError(f"--workers must be from 1 to {MOST_WORKERS}, not {self.workers}")
        if self.time_limit is not None and not 0 < self.time_limit < math.inf:
            raise InputError(f"--time-limit must be above 0 seconds, not {self.time_limit:g}")
        if not self.isolation and (self.distributed or self.time_limit):
            raise InputError("--no-isolation allows neither workers nor a time limit")
        count = torch.cuda.device_count() if self.gpus else 0
        for gpu in self.gpus:
            if not 0 <= gpu < count:
                have = f"they are numbered 0 to {count - 1}" if count else "CUDA sees none here"
                raise InputError(f"--gpus: there is no GPU {gpu}: {have}")
        for gpu, fault in zip(self.gpus, faults_of(self.visible_devices), strict=True):
            if fault:
                raise InputError(f"--gpus: GPU {gpu} {fault}")
        if self.scheduler is not None and not find_spec("distributed"):
            raise InputError('--scheduler needs Dask: in the clone, run pip install -e ".[all]"')

    @property
    def distributed(self) -> bool:
        return self.scheduler is not None or self.workers is not None or bool(self.gpus)

    @property
    def visible_devices(self) -> list[str]:
        """Each slot's CUDA_VISIBLE_DEVICES. The user's numbers count within this process's own."""
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        return [visible.split(",")[gpu].strip() if visible else str(gpu) for gpu in self.gpus]

    def isolates(self, task: Task) -> bool:
        """Whether the task must not run in the driver: it is timed, or its code is a stranger's."""
        if any(is_live(type(each)) for each in task.plugins):
            return False
        limited = self.time_limit is not None
        return self.isolation and any(limited or not is_built_in(each) for each in task.plugins)

    def job(self, task: Task) -> Job:
        """The time limit is on plugins, and not on the harness's own stages."""
        limit = self.time_limit if task.plugins else None
        return Job(task.stage, task.label, pickle.dumps(task.detached()), limit)

    @contextmanager
    def setup(self, store: Store, tasks: Sequence[Task]) -> Iterator[Setup]:
        modules = {
            f"the {each.kind} {each.name!r}": modules_of(type(each))
            for task in tasks
            for each in task.plugins
            if not (is_built_in(each) or is_live(type(each)))
        }
        files = tuple(file.resolve() for file in self.plugin_files)
        with sources_kept_in(store):
            code = code_identity(modules)
        with store.witness() as witness:
            yield Setup(store.folder, witness, files, modules, code)
