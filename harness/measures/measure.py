"""What a measurement of a release is. A file in this package defines one as its `MEASURE`."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pydantic import TypeAdapter

from ..engine.task import Task
from ..release.pool import Release
from .parts import Part
from .reader import ResultReader

if TYPE_CHECKING:  # Their code would else be in the key of every measurement's tasks.
    from ..cache.pretrained import WeightsFile
    from ..suites.suite import Suite
    from .cohort import Cohort

R = TypeVar("R")


@dataclass(frozen=True)
class Subject:
    """One fold of a row."""

    release: Release
    unfiltered: Release
    """From the same pool, with no gate."""
    cohort: "Cohort"
    suite: "Suite"
    seed: int
    weights: "Mapping[str, WeightsFile | None]"
    """Of each space that can be measured, and of LPIPS if it can."""
    unavailable: Mapping[str, str]
    """Why each of the others cannot."""

    @property
    def label(self) -> str:
        return self.cohort.named(self.release.label)


@dataclass(frozen=True)
class Pending(Generic[R]):
    """Tasks, and how to `read` a result from them once they are finished."""

    tasks: Sequence[Task]
    read: Callable[[ResultReader], R]


@dataclass(frozen=True)
class Measure(Generic[R]):
    """Its result stands under `name` in each row and fold of results.json."""

    name: str
    result: Any
    """The type R, which a stored result is checked against."""
    plan: Callable[[Subject], Pending[R]]
    pooled: Callable[[Sequence[R]], R]

    def of(self, row: Part) -> R | None:
        """None in a row that was stored without it."""
        found = getattr(row, self.name, None)
        return None if found is None else self._adapter.validate_python(found)

    @cached_property
    def _adapter(self) -> TypeAdapter[R]:
        return TypeAdapter(self.result)


@cache
def measures() -> list[Measure[Any]]:
    folders = importlib.import_module(__package__).__path__
    names = (f"{__package__}.{each.name}" for each in pkgutil.iter_modules(folders))
    return [x.MEASURE for x in map(importlib.import_module, names) if hasattr(x, "MEASURE")]
