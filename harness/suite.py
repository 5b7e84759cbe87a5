"""Suite files: what a run compares, and at which sizes."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from .cache.keys import key
from .contracts import Attack, Gate, Generator, Selector, Space, Window
from .data.window import parse_window
from .errors import InputError, unknown
from .method import Method, checked, configure, sweep, titles
from .pipeline.stages.select import kept_by_gate
from .registry import Registry, is_built_in

BUILT_IN = Path(__file__).parent / "suites"
SETTINGS: dict[str, Any] = {
    "size": 32,
    "pool": 2000,
    "release": 1000,
    "seeds": [0],
    "split_seed": 0,
    "membership": "shares",
    "spaces": ["pixels", "dinov2"],
    "encoder_steps": 2000,
    "segmenter_steps": 600,
    "sites": 0,
    "lpips": True,
    "window": "auto",
    "patient_pattern": "",
}
MATRIX: dict[str, Any] = {
    "generators": [],
    "gates": ["none"],
    "selectors": ["random"],
    "attacks": ["nnd", "mia", "reid", "inversion"],
    "defences": [],
    "controls": [],
    "unfiltered": False,
}
SIZES = range(16, 513, 8)
LEAST_RELEASE = 7  # PRDC's k + 2
MOST_POOL = 1_000_000


@dataclass(frozen=True)
class Cell:
    """One row to be."""

    generator: Method[Generator]
    gate: Method[Gate]
    selector: Method[Selector]
    pool: int
    seed: int

    @property
    def methods(self) -> dict[str, Method[Any]]:
        return {"generator": self.generator, "gate": self.gate, "selector": self.selector}


@dataclass(frozen=True)
class Suite:
    """A checked suite, with its plugins built and its sweeps expanded."""

    name: str
    size: int
    pool: int
    release: int
    split_seed: int
    membership: str
    encoder_steps: int
    segmenter_steps: int
    sites: int
    lpips: bool
    window_setting: str
    window: Window | None
    patient_pattern: str
    cells: list[Cell]
    attacks: list[Method[Attack]]
    spaces: list[Method[Space]]
    unfiltered: tuple[Method[Gate], Method[Selector]]
    registry: Registry

    @cached_property
    def _titles(self) -> dict[Method[Any], str]:
        used = [method for cell in self.cells for method in cell.methods.values()]
        methods = dict.fromkeys([*used, *self.unfiltered])
        return titles(methods)

    def title(self, method: Method[Any]) -> str:
        """A short name that tells a method from the suite's others."""
        return self._titles[method]

    def source(self, method: Method[Any]) -> dict[str, str] | None:
        """Where a method that is not built in came from, and a digest of its code."""
        package = self.registry.plugins[method.plugin.kind, method.name].package
        return (
            None if is_built_in(method.plugin) else {"package": package, "code": method.code[:16]}
        )

    def label(self, cell: Cell) -> str:
        """The same for a row."""
        return " / ".join(map(self.title, cell.methods.values()))


def load_suite(name: str | Path, registry: Registry, overrides: Mapping[str, Any] = {}) -> Suite:
    """A built-in suite or a TOML file, with `overrides` in place of its top-level settings."""
    built_in = {path.stem: path for path in BUILT_IN.glob("*.toml")}
    path = built_in.get(str(name), Path(name))
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"{name}: no such suite file")
        raise InputError(unknown("suite", str(name), built_in) + ", or a TOML file")
    label = str(name) if str(name) in built_in else "custom"
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return _build({**table, **overrides}, label, path.parent, registry)
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: not UTF-8 text, as TOML must be. Save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name}: not valid TOML: {error}") from error
    except (InputError, OSError) as error:
        raise InputError(f"{name}: {error}") from error


def _build(table: dict[str, Any], name: str, folder: Path, registry: Registry) -> Suite:
    if not isinstance(table.get("matrix"), dict):
        raise InputError("there is no [matrix] table")
    for setting in SETTINGS.keys() & table["matrix"].keys():
        raise InputError(f"{setting} belongs above the [matrix] line")
    matrix = _filled(table["matrix"], MATRIX, "matrix key")
    settings = _filled(table, {**SETTINGS, "matrix": {}}, "setting")
    _check_sizes(settings)

    def methods(kind: str, entries: list[Any]) -> list[Method[Any]]:
        found = [each for entry in entries for each in _entry(kind, entry, folder, registry)]
        return list({key(each.name, each.public): each for each in found}.values())

    generators = methods("generator", matrix["generators"])
    singles = methods("generator", matrix["defences"] + matrix["controls"])
    gates, selectors = methods("gate", matrix["gates"]), methods("selector", matrix["selectors"])
    unfiltered: Any = tuple(
        configure(registry.find(*which), {}) for which in [("gate", "none"), ("selector", "random")]
    )
    seeds = [checked("a seed", seed, int) for seed in settings["seeds"]]
    lists = {"generators": generators + singles, "gates": gates, "selectors": selectors}
    for what, found in {**lists, "seeds": seeds}.items():
        if not found:
            raise InputError(f"{what} is empty")
    for what in ("gates", "selectors"):
        if not generators and matrix[what] != MATRIX[what]:
            raise InputError(f"{what} act on generators alone, and not on defences or controls")
    for gate in gates:
        kept = kept_by_gate(settings["pool"], gate.parameters["drop"])
        if kept < settings["release"]:
            raise InputError(
                f"the release of {settings['release']} is larger than the {kept} candidates that "
                f"gate {gate.name!r} leaves of a pool of {settings['pool']}. Raise the pool, or "
                "lower the release or the gate's drop"
            )

    filters = [unfiltered] if matrix["unfiltered"] else []
    filters += [(gate, selector) for gate in gates for selector in selectors]
    rows = [(generator, *pair) for generator in generators for pair in filters]
    pools = dict.fromkeys(rows, settings["pool"])
    # A generator that nothing filters needs no more candidates than it releases.
    pools |= {(single, *unfiltered): settings["release"] for single in singles}
    distinct: dict[str, Any] = {}
    for row, pool in pools.items():
        distinct.setdefault(key([(each.name, each.public) for each in row]), (*row, pool))
    return Suite(
        name,
        settings["size"],
        settings["pool"],
        settings["release"],
        settings["split_seed"],
        checked("membership", settings["membership"], Literal["shares", "coins"]),
        settings["encoder_steps"],
        settings["segmenter_steps"],
        settings["sites"],
        settings["lpips"],
        settings["window"],
        parse_window(settings["window"]),
        settings["patient_pattern"],
        [Cell(*(*row, seed)) for seed in dict.fromkeys(seeds) for row in distinct.values()],
        _one_of_each(methods("attack", matrix["attacks"])),
        _one_of_each(methods("space", settings["spaces"])),
        unfiltered,
        registry,
    )


def _filled(given: dict[str, Any], defaults: dict[str, Any], what: str) -> dict[str, Any]:
    filled = dict(defaults)
    for name, value in given.items():
        if name not in defaults:
            raise InputError(unknown(what, name, defaults))
        if isinstance(defaults[name], list):
            filled[name] = value if isinstance(value, list) else [value]
        else:
            filled[name] = checked(name, value, type(defaults[name]))
    return filled


def _check_sizes(settings: dict[str, Any]) -> None:
    size, pool, release = settings["size"], settings["pool"], settings["release"]
    if size not in SIZES:
        raise InputError(f"size must be a multiple of 8 from {SIZES[0]} to {SIZES[-1]}, not {size}")
    if release < LEAST_RELEASE:
        raise InputError(f"release must be at least {LEAST_RELEASE}, not {release}")
    if release > pool:
        raise InputError(f"the release of {release} is larger than the pool of {pool}")
    if pool > MOST_POOL:
        raise InputError(f"the pool of {pool} is past the limit of {MOST_POOL:,}")
    if settings["encoder_steps"] < 1:
        raise InputError("encoder_steps must be above 0")
    for name in ("segmenter_steps", "sites"):
        if settings[name] < 0:
            raise InputError(f"{name} must be 0 or more")


def _entry(kind: str, entry: Any, folder: Path, registry: Registry) -> list[Method[Any]]:
    given = dict(entry) if isinstance(entry, dict) else {"name": entry}
    name = given.pop("name", None)
    if not isinstance(name, str):
        raise InputError(f"a {kind} is a name, or a table with a name, not {entry!r}")
    return sweep(registry.find(kind, name), given, folder)


def _one_of_each(methods: list[Method[Any]]) -> list[Method[Any]]:
    names = [method.name for method in methods]
    for method in methods:
        if names.count(method.name) > 1:
            raise InputError(
                f"{method.plugin.kind} {method.name!r} is a column of the results, and can have "
                "only one set of parameters"
            )
    return methods
