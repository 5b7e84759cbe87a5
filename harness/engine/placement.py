"""Which stages have no use for a GPU, and so are kept off a worker that holds one."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

CPU_ONLY: set[Callable[..., Any]] = set()


def cpu_only(function: F) -> F:
    CPU_ONLY.add(function)
    return function
