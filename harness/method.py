"""A plugin with its parameters filled in and checked."""

import dataclasses
import itertools
import math
import types
import typing
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from .cache.keys import content_digest, source_digest
from .contracts import Gate, Generator, Plugin
from .contracts.plugin import AFTER_FIT
from .errors import InputError, unknown
from .report.text import PLACEHOLDER, shareable

P = TypeVar("P", bound=Plugin, covariant=True)

TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


@dataclass(frozen=True, eq=False)
class Method(Generic[P]):
    """One entry of a matrix, after sweeps are expanded."""

    plugin: P
    parameters: Mapping[str, Any]
    """All of them, with defaults filled in. A gate's include `drop`."""
    source: Callable[[], str]

    @property
    def name(self) -> str:
        return self.plugin.name

    @cached_property
    def public(self) -> dict[str, Any]:
        """The parameters as they may be published: a path gives way to its content's digest."""
        return {
            name: f"{PLACEHOLDER}{content_digest(value)[:16]}" if isinstance(value, Path) else value
            for name, value in self.parameters.items()
        }

    @property
    def code(self) -> str:
        """The digest of its source, which is read once for a whole sweep."""
        return self.source()

    def identity(self, *without: str) -> list[Any]:
        """What a cache key holds of this method."""
        parameters = {name: value for name, value in self.public.items() if name not in without}
        return [self.plugin.kind, self.name, type(self.plugin).__name__, parameters, self.code]

    @property
    def after_fit(self) -> list[str]:
        """The parameters on which fitting does not depend."""
        fields = _fields(type(self.plugin))
        marked = [field.name for field in fields if field.metadata.get(AFTER_FIT)]
        return [*marked, "drop"] if isinstance(self.plugin, Gate) else marked


def titles(methods: Iterable[Method[Any]]) -> dict[Method[Any], str]:
    """Each one's name, with the parameters that set it apart from the others of that name."""
    by_class = defaultdict(list)
    for method in methods:
        by_class[type(method.plugin)].append(method)
    found = {}
    for cls, peers in by_class.items():
        usual, first = defaults(cls), peers[0].public
        varied = [name for name in first if any(p.public[name] != first[name] for p in peers)]
        for method in peers:
            own, shown = method.public, varied
            if issubclass(cls, Generator) and cls.control:
                # A control's parameters say what it is. At their defaults they go without saying.
                shown = [name for name in own if own[name] != usual[name]]
            elif varied[1:]:
                # Where much varies, a choice or a sampler's setting goes unsaid at its default.
                quiet = {name for name in varied if isinstance(own[name], str | bool)}
                quiet |= {*method.after_fit} if isinstance(method.plugin, Generator) else set()
                shown = [name for name in varied if name not in quiet or own[name] != usual[name]]
            shown = sorted(shown, key=method.after_fit.__contains__)
            legible = [name for name in shown if not isinstance(method.parameters[name], Path)]
            settings = [f"{name}={shareable(own[name])}" for name in legible or shown]
            found[method] = " ".join([method.name, *settings])
    return found


def defaults(cls: type[Plugin]) -> dict[str, Any]:
    """Each parameter's default, or `dataclasses.MISSING` where one must be given."""
    found = {
        field.name: field.default
        if field.default_factory is dataclasses.MISSING
        else field.default_factory()
        for field in _fields(cls)
    }
    return {**found, "drop": cls.default_drop} if issubclass(cls, Gate) else found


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
    hints = {"drop": float, **typing.get_type_hints(cls)}
    try:
        for name, value in given.items():
            if name not in parameters:
                raise InputError(unknown("parameter", name, parameters))
            parameters[name] = checked(name, value, hints[name], folder)
        for name, value in parameters.items():
            if value is dataclasses.MISSING:
                raise InputError(f"the parameter {name} must be given")
        if issubclass(cls, Gate) and not 0 <= parameters["drop"] < 1:
            raise InputError(f"drop must be at least 0 and under 1, not {parameters['drop']}")
        plugin = cls(**{field.name: parameters[field.name] for field in _fields(cls)})
    except ValueError as error:
        raise InputError(f"{cls.kind} {cls.name!r}: {error}") from error
    return Method(plugin, parameters, cache(partial(source_digest, cls.__module__)))


def method_of(plugin: Generator) -> Method[Generator]:
    """For a generator that was built in code."""
    parameters = {field.name: getattr(plugin, field.name) for field in _fields(type(plugin))}
    return Method(plugin, parameters, cache(partial(source_digest, type(plugin).__module__)))


def checked(name: str, value: Any, hint: Any, folder: Path = Path()) -> Any:
    """`value` as the type `hint`, or a message that says what was expected."""
    options = typing.get_args(hint)
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        others = [option for option in options if option is not types.NoneType]
        return checked(name, value, others[0], folder) if len(others) == 1 else value
    if typing.get_origin(hint) is Literal:
        if value not in options:
            raise InputError(unknown(name, str(value), map(str, options)))
    elif hint is Path:
        text = str(value) if isinstance(value, Path) else checked(name, value, str)
        value = folder / Path(text.replace("\\", "/")).expanduser()
        if not value.exists():
            raise InputError(f"{value}: no such file or folder")
        value = value.absolute()  # A worker may be in another folder.
    elif hint in TYPE_NAMES:
        if hint is float and type(value) is int:
            value = float(value)
        if type(value) is not hint or (hint is float and not math.isfinite(value)):
            raise InputError(f"{name} must be {TYPE_NAMES[hint]}, not {value!r}")
    return value


def _fields(cls: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(cls) if field.init]
