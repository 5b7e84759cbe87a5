"""Finding plugins. Built-in files, installed packages and `--plugin` files use the one hook."""

import importlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from weakref import WeakKeyDictionary, WeakSet

import pluggy

from ..cache.code import code_of, is_ours
from ..cache.digests import key
from ..cache.loaded import forget_edited, forget_unwatched, import_from, watching
from ..contracts import Plugin
from ..errors import InputError, unknown
from .declarations import is_built_in, well_declared
from .settings import A_CLASS, A_FILE
from .validation import read_toml

BUILT_IN = "built-in"
RESERVED: dict[str, list[str]] = read_toml(Path(__file__).with_name("reserved.toml"))

_registrars: WeakKeyDictionary[type[Plugin], str] = WeakKeyDictionary()
"""The module that registered each class. It may have set the class up, so its code counts."""
_live: WeakSet[type[Plugin]] = WeakSet()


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
class BrokenPlugin:
    """A package, or one plugin of it, that cannot be used."""

    origin: str
    cause: str
    name: str = ""
    """The plugin's. It is empty if the whole package failed to load."""


def is_live(cls: type) -> bool:
    """Whether it was handed in as a class, so that no other process may be able to import it."""
    return cls in _live


def modules_of(cls: type[Plugin]) -> list[str]:
    """The modules that a plugin's code starts from: its own, its bases', and its registrar's."""
    found = [each.__module__ for each in cls.__mro__ if issubclass(each, Plugin)]
    return list(dict.fromkeys([*found, _registrars.get(cls, cls.__module__)]))


class Registry:
    """Plugins by kind and name. A broken package is set aside; a broken `--plugin` is an error.

    A reserved name cannot be taken. Any other built-in plugin gives way to a user's of its name, so
    that an upgrade never changes what a suite runs. A name that two packages claim goes to neither,
    since a row would else pass one method off as another. Files and classes go before packages.
    """

    def __init__(
        self, files: Iterable[Path] = (), classes: Iterable[type] = (), *, packages: bool = True
    ) -> None:
        self.plugins: dict[tuple[str, str], Registered] = {}
        self.broken: list[BrokenPlugin] = []
        self.displaced: set[tuple[str, str]] = set()
        """The built-in plugins that gave way."""
        self._contested: dict[tuple[str, str], str] = {}
        files = list(dict.fromkeys(Path(os.path.realpath(file)) for file in files))
        forget_edited()
        import_from([str(file.parent) for file in files])
        for name in _built_in_modules():
            self._load(BUILT_IN, BUILT_IN, partial(importlib.import_module, name))
        for point in sorted(entry_points(group="harness") if packages else ()):
            origin = point.dist.name if point.dist else point.name
            package = f"{origin} {point.dist.version if point.dist else ''}"
            self._load(origin, package, partial(_afresh, point.module, point.load), point.module)
        for cls in map(well_declared, classes):
            if not any(each.cls is cls for each in self.plugins.values()):
                self._add(Registered(cls, f"the class {cls.__name__}", A_CLASS))
                _live.add(cls)
        for file in files:
            sound, name = len(self.broken), f"harness_plugin_{key(str(file))[:12]}"
            load = partial(_afresh, name, partial(_import_file, name, file))
            self._load(file.name, A_FILE, load, name)
            for broken in self.broken[sound:]:
                raise InputError(f"{file}: {broken.cause}")

    def find(self, kind: str, name: str) -> type[Plugin]:
        """The class that a suite means by `name`."""
        if found := self.plugins.get((kind, name)):
            self._refuse_a_stand_in(found)
            return found.cls
        if (kind, name) in self._contested:
            raise InputError(self._contested[kind, name])
        message = unknown(kind, name, (each for of, each in self.plugins if of == kind))
        if self.broken:
            origins = ", ".join(dict.fromkeys(each.origin for each in self.broken))
            message += f". It may be in a broken package ({origins}): see `harness plugins`"
        raise InputError(message)

    def _refuse_a_stand_in(self, found: Registered) -> None:
        """A broken package cannot say which names it has, so it may have any that is free."""
        for broken in self.broken if found.package == BUILT_IN else ():
            is_claimed = broken.name == found.cls.name or (not broken.name and gives_way(found))
            if is_claimed and broken.origin != BUILT_IN:
                raise InputError(
                    f"the {found.cls.kind} {found.cls.name!r} may mean a plugin of the package "
                    f"{broken.origin}, which is broken ({broken.cause}), and the built-in one must "
                    "not run in its place. Mend that package, or uninstall it"
                )

    def _load(
        self, origin: str, package: str, load: Callable[[], object], registrar: str | None = None
    ) -> None:
        classes: list[object] = []
        foreseen = (lambda: code_of(registrar).parts) if registrar else None
        with self._set_aside(origin), watching(foreseen):
            classes = _classes(load())
        for each in classes:
            with self._set_aside(origin, str(getattr(each, "name", ""))):
                cls = well_declared(each)
                self._add(Registered(cls, origin, package))
                if registrar and not is_built_in(cls):
                    _registrars[cls] = registrar

    @contextmanager
    def _set_aside(self, origin: str, name: str = "") -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a stranger's code can raise anything
            named = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            self.broken.append(BrokenPlugin(origin, f"{named}{error}", name))

    def _add(self, new: Registered) -> None:
        kind, name = place = new.cls.kind, new.cls.name
        first = self.plugins.get(place)
        if first and first.cls is new.cls:
            return
        if first and gives_way(first) and new.package != BUILT_IN:
            self.displaced.add(place)
            first = None
        if first and first.package in (BUILT_IN, A_FILE, A_CLASS):
            owner = "a built-in plugin" if first.package == BUILT_IN else first.origin
            raise InputError(f"the {kind} name {name!r} is taken by {owner}. Rename it")
        if first and new.package not in (A_FILE, A_CLASS):
            self._contested[place] = (
                f"the {kind} name {name!r} is claimed by both {first.origin} and {new.origin}. "
                "Uninstall one, or rename it"
            )
            self.broken.append(
                BrokenPlugin(self.plugins.pop(place).origin, self._contested[place], name)
            )
        if place in self._contested and new.package not in (A_FILE, A_CLASS):
            raise InputError(self._contested[place])
        self.plugins[place] = new


def gives_way(plugin: Registered) -> bool:
    """Whether a user's plugin may take this one's name."""
    return plugin.package == BUILT_IN and plugin.cls.name not in RESERVED[plugin.cls.kind]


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


def _afresh(name: str, load: Callable[[], object]) -> object:
    loaded = load()
    return load() if forget_unwatched(code_of(name)) else loaded


def _import_file(name: str, file: Path) -> object:
    if not file.is_file():
        raise InputError("no such file")
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None:
        raise InputError("a plugin file's name ends in .py")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # From the source, as the cache key is: bytecode goes stale on an edit within one second.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    _refuse_a_namesake(name, file.parent)
    return module


def _refuse_a_namesake(name: str, folder: Path) -> None:
    """Python has one module of each name, so a plugin could run another's helper for its own."""
    for module, used in code_of(name).modules.items():
        for own in (folder / f"{module}.py", folder / module / "__init__.py"):
            if own.is_file() and not is_ours(module) and own.read_bytes() != used.read_bytes():
                raise InputError(f"it would import {used} in place of {own}. Rename one of the two")
