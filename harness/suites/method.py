"""A plugin with its parameters filled in and checked."""

import dataclasses
import itertools
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..cache.code import Code, code_of
from ..cache.digests import content_digest, file_digest, key
from ..cache.hub import HubName
from ..cache.live import live_code
from ..cache.origins import Foreign
from ..console.shareable import PLACEHOLDER
from ..contracts import Gate, Generator, Plugin
from ..contracts.plugin import AFTER_FIT
from ..data.listing import named_elsewhere
from ..errors import InputError, unknown
from .declarations import is_built_in, missing_packages
from .parameters import FOLD, checked, checked_path, defaults, fields_of, in_fold, with_paths
from .registry import is_live, modules_of
from .settings import MOST_TEXT

SPLIT = "split"

P = TypeVar("P", bound=Plugin, covariant=True)
Built = TypeVar("Built", bound=Plugin)


@dataclass(frozen=True, eq=False)
class Method(Generic[P]):
    """One entry of a matrix, after sweeps are expanded."""

    plugin: P
    parameters: Mapping[str, Any]
    """All of them, with defaults filled in. A gate's include `drop`."""
    source: Callable[[], Code]
    """Its code, which is read once for a whole sweep."""

    @property
    def name(self) -> str:
        return self.plugin.name

    @cached_property
    def public(self) -> dict[str, Any]:
        """The parameters as they may be published: a path gives way to its content's digest."""
        return {
            name: value.pinned if isinstance(value, HubName) else with_paths(value, _by_content)
            for name, value in self.parameters.items()
        }

    @cached_property
    def changed(self) -> list[str]:
        """The parameters that are not at their defaults."""
        usual = defaults(type(self.plugin))
        return [name for name, value in self.parameters.items() if value != usual.get(name)]

    @property
    def split(self) -> Path | None:
        """The split.json of the export on which a generator was trained elsewhere."""
        return self.parameters.get(SPLIT) if _takes_split(type(self.plugin)) else None

    @property
    def paths(self) -> list[Path]:
        """Among its plugin's own parameters."""
        found: list[Path] = []
        with_paths([self.parameters[each.name] for each in fields_of(self.plugin)], found.append)
        return found

    def in_fold(self, number: int) -> "Method[P]":
        """With that number in place of {fold} in its paths."""
        if not any(FOLD in str(path) for path in self.paths):
            return self
        parameters = with_paths(dict(self.parameters), partial(in_fold, number=number))
        own = {field.name: parameters[field.name] for field in fields_of(self.plugin)}
        return Method(type(self.plugin)(**own), parameters, self.source)

    @property
    def code(self) -> str:
        """The digest of its code."""
        return self.source().digest

    @cached_property
    def foreign(self) -> Foreign | None:
        """What tells whether a result's code is still the same. None for a built-in plugin."""
        if is_built_in(self.plugin):
            return None
        code, roots = self.source(), modules_of(type(self.plugin))
        files = [str(code.modules.get(name)) for name in roots]
        place = key(files, os.environ.get("PYTHONPATH"), str(Path.cwd()))[:16]
        return Foreign(code.parts, code.imports_by_name, place)

    def identity(self, *without: str) -> list[Any]:
        """What a cache key holds of this method. A gate's `drop` is in the selection's key."""
        left_out = {*without, *(["drop"] if isinstance(self.plugin, Gate) else [])}
        parameters = {name: value for name, value in self.public.items() if name not in left_out}
        return [self.plugin.kind, self.name, type(self.plugin).__name__, parameters, self.code]

    @property
    def after_fit(self) -> list[str]:
        """The parameters on which fitting does not depend."""
        fields = fields_of(type(self.plugin))
        return [field.name for field in fields if field.metadata.get(AFTER_FIT)]


def sweep(cls: type[P], given: Mapping[str, Any], folder: Path) -> list[Method[P]]:
    """A method for each combination of the values that are lists."""
    choices = [value if isinstance(value, list) else [value] for value in given.values()]
    for name, values in zip(given, choices, strict=True):
        if not values:
            raise InputError(f"{cls.kind} {cls.name!r}: {name} is an empty list")
    methods = [
        configure(cls, dict(zip(given, values, strict=True)), folder)
        for values in itertools.product(*choices)
    ]
    return [dataclasses.replace(method, source=methods[0].source) for method in methods]


def configure(cls: type[P], given: Mapping[str, Any], folder: Path = Path()) -> Method[P]:
    """Build a plugin from a user's values. Paths are relative to `folder`."""
    parameters = defaults(cls)
    try:
        if missing := missing_packages(cls):
            raise InputError(missing)
        for name, value in given.items():
            if len(json.dumps(value, default=str)) > MOST_TEXT // 2:  # Results need some room.
                raise InputError(f"{name} is past the limit of {MOST_TEXT // 2:,} characters")
            if name == SPLIT and _takes_split(cls):
                parameters[name] = checked_path(name, value, folder)
            elif name in parameters:
                parameters[name] = checked(cls, name, value, folder, is_local=SPLIT in given)
            else:
                raise InputError(
                    unknown("parameter", name, [*parameters, *[SPLIT] * _takes_split(cls)])
                )
        for name, value in parameters.items():
            if value is dataclasses.MISSING:
                raise InputError(
                    f"the parameter {name} must be given. `harness plugins {cls.name}` explains it"
                )
        if issubclass(cls, Gate):
            checked(cls, "drop", parameters["drop"], folder)
        plugin = cls(**{field.name: parameters[field.name] for field in fields_of(cls)})
    except ValueError as error:
        raise InputError(f"{cls.kind} {cls.name!r}: {error}") from error
    return Method(plugin, parameters, _source(cls))


def method_of(plugin: Built) -> Method[Built]:
    """For a plugin that was built in code."""
    parameters = {field.name: getattr(plugin, field.name) for field in fields_of(type(plugin))}
    return Method(plugin, parameters, _source(type(plugin)))


def _takes_split(cls: type[Plugin]) -> bool:
    """The harness gives it that parameter, unless it has one of its own by that name."""
    return issubclass(cls, Generator) and bool(cls.trained_elsewhere) and SPLIT not in defaults(cls)


def _source(cls: type[Plugin]) -> Callable[[], Code]:
    return cache(partial(live_code, cls) if is_live(cls) else partial(code_of, *modules_of(cls)))


def _by_content(path: Path) -> str:
    if FOLD in str(path):
        folds = itertools.takewhile(Path.exists, (in_fold(path, n) for n in itertools.count()))
        return f"{PLACEHOLDER}{key([_by_content(each) for each in folds])[:16]}"
    own, others = content_digest(path), [file_digest(each) for each in named_elsewhere(path)]
    return f"{PLACEHOLDER}{(key(own, others) if others else own)[:16]}"
