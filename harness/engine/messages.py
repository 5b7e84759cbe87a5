"""What passes between processes. Nothing here needs torch, so a Dask worker stays small."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Failure:
    """Why a task has no result. Tasks that wait for it share the same one."""

    stage: str
    label: str
    cause: str
    """It is published, unless the failure is fatal, so it holds no words of a plugin's own."""
    kind: Literal["failed", "unmeasured", "lost input", "fatal"] = "failed"
    """A lost input is computed again. A fatal failure is the user's to mend, and stops the run."""
    details: str = ""
    """For the private folder: a traceback, or the plugin's own words."""
    lost_card: bool = False
    """The process that ran it can no longer use its GPU, so the next task needs a new one."""

    @property
    def failed(self) -> bool:
        return self.kind != "unmeasured"


@dataclass(frozen=True)
class Setup:
    """What a process needs before it can run a driver's tasks."""

    cache: Path
    witness: str
    """A file that is in the cache folder if that is the driver's."""
    plugin_files: tuple[Path, ...]
    plugin_modules: Mapping[str, list[str]]
    """Those of each plugin, by the name that a message would call it."""
    code: Mapping[str, str]
    """The driver's `code_identity`."""
    idle_seconds: float | None = None
    """After so long without a task the process ends, since its driver may be dead."""


@dataclass(frozen=True)
class Job:
    """A task, packed for another process."""

    stage: str
    label: str
    task: bytes
    time_limit: float | None


@dataclass(frozen=True)
class Greeting:
    """A process's answer to a `Setup`."""

    refusal: str | None = None
    gpu: bool = False
