"""Finding plugins. Built-in files, installed packages and `--plugin` files use the one hook."""

import dataclasses
import importlib
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

import pluggy

from .cache.keys import key
from .contracts import Attack, Gate, Generator, Plugin, Selector, Space
from .errors import InputError, unknown
from .schema import A_FILE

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
    package: str
    """The origin as it may be published: with a package's version, and without a file's name."""


@dataclass(frozen=True)
class Broken:
    """A package, or one plugin of it, that cannot be used."""

    origin: str
    cause: str


def is_built_in(plugin: Plugin) -> bool:
    return type(plugin).__module__.startswith("harness_plugins.")


class Registry:
    """Plugins by kind and name. A broken package is set aside; a broken `--plugin` is an error.

    A built-in name cannot be taken. A name that two packages claim goes to neither, since a row
    would else pass one method off as another. A file goes before a package.
    """

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.plugins: dict[tuple[str, str], Registered] = {}
        self.broken: list[Broken] = []
        self._contested: dict[tuple[str, str], str] = {}
        for name in _built_in_modules():
            self._load(BUILT_IN, BUILT_IN, partial(importlib.import_module, name))
        for point in sorted(entry_points(group="harness")):
            origin = point.dist.name if point.dist else point.name
            self._load(origin, f"{origin} {point.dist.version if point.dist else ''}", point.load)
        for file in dict.fromkeys(file.resolve() for file in files):
            sound = len(self.broken)
            self._load(file.name, A_FILE, partial(_import_file, file))
            for broken in self.broken[sound:]:
                raise InputError(f"{file}: {broken.cause}")

    def find(self, kind: str, name: str) -> type[Plugin]:
        """The class that a suite means by `name`."""
        if (kind, name) in self.plugins:
            return self.plugins[kind, name].cls
        if (kind, name) in self._contested:
            raise InputError(self._contested[kind, name])
        message = unknown(kind, name, (each for of, each in self.plugins if of == kind))
        if self.broken:
            origins = ", ".join(dict.fromkeys(each.origin for each in self.broken))
            message += f". It may be in a broken package ({origins}): see `harness plugins`"
        raise InputError(message)

    def _load(self, origin: str, package: str, load: Callable[[], object]) -> None:
        classes: list[object] = []
        with self._set_aside(origin):
            classes = _classes(load())
        for cls in classes:
            with self._set_aside(origin):
                self._add(Registered(well_declared(cls), origin, package))

    @contextmanager
    def _set_aside(self, origin: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a stranger's code can raise anything
            named = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            self.broken.append(Broken(origin, f"{named}{error}"))

    def _add(self, new: Registered) -> None:
        kind, name = place = new.cls.kind, new.cls.name
        first = self.plugins.get(place)
        if first and first.cls is new.cls:
            return
        if first and first.package in (BUILT_IN, A_FILE):
            owner = "a built-in plugin" if first.package == BUILT_IN else first.origin
            raise InputError(f"the {kind} name {name!r} is taken by {owner}. Rename it")
        if first and new.package != A_FILE:
            self._contested[place] = (
                f"the {kind} name {name!r} is claimed by both {first.origin} and {new.origin}. "
                "Uninstall one, or rename it"
            )
            self.broken.append(Broken(self.plugins.pop(place).origin, self._contested[place]))
        if place in self._contested and new.package != A_FILE:
            raise InputError(self._contested[place])
        self.plugins[place] = new


def well_declared(cls: object) -> type[Plugin]:
    """`cls`, or what keeps it from being a plugin."""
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
        raise InputError(
            f"{cls.__name__} has a field {min(taken)!r}, which the harness uses. To set a class "
            "attribute, leave out its annotation"
        )
    if not (isinstance(cls.name, str) and cls.name.strip()):
        raise InputError(f"the name of {cls.__name__} must be text, and not empty")
    if issubclass(cls, Attack) and cls.needs not in ("release", "model", "transcript"):
        raise InputError(f'{cls.__name__}.needs must be "release", "model" or "transcript"')
    return cls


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
