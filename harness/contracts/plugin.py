"""What all kinds of plugin have in common."""

from abc import ABC
from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import pluggy

hookimpl = pluggy.HookimplMarker("harness")
"""Marks a module's `register_plugins()`, which returns its plugin classes."""

AFTER_FIT = "after_fit"

PathOrHubName = Annotated[Path | str, "a path, or a name on the Hugging Face hub"]
"""A parameter's type: a `Path`, or else text such as "owner/model" if there is no such path."""

T = TypeVar("T")


class Plugin(ABC):
    """A frozen dataclass: its fields are its parameters, and its docstring is its help."""

    kind: ClassVar[str]
    name: ClassVar[str]
    """What a suite calls it: the class's name in lower case, unless the class says otherwise."""
    for_checks: ClassVar[Mapping[str, Any]] = {}
    """Parameters under which `harness check` is quick, such as one epoch."""
    requires: ClassVar[tuple[str, ...]] = ()
    """Optional packages that it imports when it runs. A suite without them is refused at once."""

    @classmethod
    def files_for_checks(cls, folder: Path) -> Mapping[str, Path]:
        """For parameters that are files: write examples in `folder`, and return them by name."""
        return {}

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()


def after_fit(default: T) -> T:
    """The default of a parameter that `fit` does not read, so that a sweep over it trains once."""
    return field(default=default, metadata={AFTER_FIT: True})


def require_positive(plugin: Plugin, *names: str) -> None:
    """For `__post_init__`, where a ValueError stops the run before any work."""
    for name in names:
        if not getattr(plugin, name) > 0:
            raise ValueError(f"{name} must be above 0, not {getattr(plugin, name)}")
