"""Finding plugins. Built-in files, installed packages and `--plugin` files use the one hook."""

import dataclasses
import importlib
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

import pluggy

from .cache.keys import key
from .contracts import Attack, Gate, Generator, Plugin, Selector, Space
from .errors import InputError, unknown

KINDS = (Generator, Gate, Selector, Attack, Space)
BUILT_IN = "built-in"


class Hooks:
    @pluggy.HookspecMarker("harness")
    def register_plugins(self) -> None:
        """Return a list of plugin classes."""


@dataclass(frozen=True)
class Registered:
    """A plugin class, and the package or file that it came from."""

    cls: type[Plugin]
    origin: str


@dataclass(frozen=True)
class Broken:
    """A package whose plugins cannot be used."""

    origin: str
    cause: str


class Registry:
    """Plugins by kind and name. A broken package is set aside; a broken `--plugin` is an error."""

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.plugins: dict[tuple[str, str], Registered] = {}
        self.broken: list[Broken] = []
        for name in _built_in_modules():
            self._try(BUILT_IN, partial(importlib.import_module, name))
        for point in sorted(entry_points(group="harness")):
            self._try(point.dist.name if point.dist else point.name, point.load)
        for file in dict.fromkeys(file.resolve() for file in files):
            if cause := self._try(file.name, partial(_import_file, file)):
                raise InputError(f"{file}: {cause}")

    def find(self, kind: str, name: str) -> type[Plugin]:
        """The class that a suite means by `name`."""
        if (kind, name) in self.plugins:
            return self.plugins[kind, name].cls
        message = unknown(kind, name, (each for of, each in self.plugins if of == kind))
        if self.broken:
            message += ". Some packages are broken: see `harness plugins`"
        raise InputError(message)

    def _try(self, origin: str, load: Callable[[], object]) -> str | None:
        try:
            for cls in _classes(load()):
                self._add(cls, origin)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a stranger's code can raise anything
            named = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            self.broken.append(Broken(origin, f"{named}{error}"))
            return self.broken[-1].cause
        return None

    def _add(self, cls: object, origin: str) -> None:
        if not (isinstance(cls, type) and issubclass(cls, KINDS)):
            kinds = ", ".join(kind.__name__ for kind in KINDS)
            raise InputError(f"{cls!r} is not a subclass of one of {kinds}")
        if inspect.isabstract(cls):
            missing = " or ".join(sorted(cls.__abstractmethods__))
            raise InputError(f"{cls.__name__} has no method {missing}")
        if "__dataclass_params__" not in vars(cls) or not vars(cls)["__dataclass_params__"].frozen:
            raise InputError(f"{cls.__name__} needs @dataclass(frozen=True)")
        reserved = {"name", "kind", *(["drop"] if issubclass(cls, Gate) else [])}
        if taken := reserved & {field.name for field in dataclasses.fields(cls)}:  # type: ignore[arg-type]
            raise InputError(f"{cls.__name__} has a field {min(taken)!r}, which the harness uses")
        first = self.plugins.setdefault((cls.kind, cls.name), Registered(cls, origin))
        if first.cls is not cls:
            raise InputError(f"the {cls.kind} name {cls.name!r} is taken by {first.origin}")


def _classes(module: object) -> list[object]:
    # A manager for each module, so that a fault is traced to the package that has it.
    manager = pluggy.PluginManager("harness")
    manager.add_hookspecs(Hooks)
    manager.register(module)
    classes = [cls for result in manager.hook.register_plugins() for cls in result]
    if not classes:
        raise InputError(
            "it registers nothing. Add `@hookimpl def register_plugins(): return [YourClass]`"
        )
    return classes


def _built_in_modules() -> Iterator[str]:
    package = importlib.import_module("harness_plugins")
    for module in pkgutil.walk_packages(package.__path__, "harness_plugins."):
        if not module.ispkg and "._" not in module.name:
            yield module.name


def _import_file(file: Path) -> object:
    if not file.is_file():
        raise InputError("no such file")
    name = f"harness_plugin_{key(str(file))[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None:
        raise InputError("a plugin file's name ends in .py")
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # From the source, as the cache key is: bytecode goes stale on an edit within one second.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module
