"""A suite: what a run compares, with its plugins built and its sweeps expanded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..cache.digests import key
from ..contracts import Attack, Gate, Generator, Selector, ShadowAttack, Space, Window
from ..contracts.gate import kept_by_gate
from ..data.options import USUAL, ReadingOptions
from ..data.window import parse_window
from ..errors import InputError, unknown
from .method import Method, configure, method_of, sweep
from .registry import Registry
from .settings import DEFAULTS, UNFILTERED, Settings
from .validation import read_toml

BUILT_IN = Path(__file__).parent / "built_in"

Filter = tuple[Method[Gate], Method[Selector]]


@dataclass(frozen=True)
class Cell:
    """What one row of the results is made from."""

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
    """A checked suite. docs/bench.md explains its settings."""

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
    unfiltered: Filter
    registry: Registry
    reading: ReadingOptions = USUAL
    folds: int = 0
    members: int = 0
    canaries: int = 0
    least_coverage: float = DEFAULTS["least_coverage"]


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
        settings = Settings.with_defaults({**read_toml(path), **overrides})
        return _build(settings, label, path.parent, registry)
    except (InputError, OSError) as error:
        raise InputError(f"{name}: {error}") from error


def _build(settings: Settings, name: str, folder: Path, registry: Registry) -> Suite:
    def methods(kind: str, entries: list[Any]) -> list[Method[Any]]:
        found = [each for entry in entries for each in _entry(kind, entry, folder, registry)]
        return list({key(each.name, each.public): each for each in found}.values())

    matrix = settings.matrix
    generators = methods("generator", matrix.generators)
    singles = methods("generator", matrix.defences + matrix.controls)
    gates, selectors = methods("gate", matrix.gates), methods("selector", matrix.selectors)
    unfiltered: Any = tuple(
        configure(registry.find(*which), {})
        for which in zip(("gate", "selector"), UNFILTERED, strict=True)
    )
    lists = {"generators": generators + singles, "gates": gates, "selectors": selectors}
    for what, found in {**lists, "seeds": settings.seeds}.items():
        if not found:
            raise InputError(f"{what} is empty")
    for what in ("gates", "selectors"):
        if not generators and getattr(matrix, what) != DEFAULTS["matrix"][what]:
            raise InputError(f"{what} act on generators alone, and not on defences or controls")
    for gate in gates:
        _check_enough_are_kept(gate, settings)

    filters = [unfiltered] if matrix.unfiltered else []
    filters += [(gate, selector) for gate in gates for selector in selectors]
    rows = [(generator, *pair) for generator in generators for pair in filters]
    pools = dict.fromkeys(rows, settings.pool)
    # A generator that nothing filters needs no more candidates than it releases.
    pools |= {(single, *unfiltered): settings.release for single in singles}
    distinct: dict[str, Cell] = {}
    for (generator, gate, selector), pool in pools.items():
        named = key([(each.name, each.public) for each in (generator, gate, selector)])
        distinct.setdefault(named, Cell(generator, gate, selector, pool, seed=0))
    seeds = dict.fromkeys(settings.seeds)
    return Suite(
        name=name,
        **settings.model_dump(exclude={"seeds", "spaces", "window", "matrix", *vars(USUAL)}),
        window_setting=settings.window,
        window=parse_window(settings.window),
        cells=[replace(cell, seed=seed) for seed in seeds for cell in distinct.values()],
        attacks=_with_companions(_one_of_each(methods("attack", matrix.attacks))),
        spaces=_one_of_each(methods("space", settings.spaces)),
        unfiltered=unfiltered,
        registry=registry,
        reading=ReadingOptions(settings.columns, settings.array, settings.axes),
    )


def _check_enough_are_kept(gate: Method[Gate], settings: Settings) -> None:
    kept = kept_by_gate(settings.pool, gate.parameters["drop"])
    if kept < settings.release:
        raise InputError(
            f"the release of {settings.release} is larger than the {kept} candidates that gate "
            f"{gate.name!r} leaves of a pool of {settings.pool}. Raise the pool, or lower the "
            "release or the gate's drop"
        )


def _entry(kind: str, entry: Any, folder: Path, registry: Registry) -> list[Method[Any]]:
    given = dict(entry) if isinstance(entry, dict) else {"name": entry}
    name = given.pop("name", None)
    if not isinstance(name, str):
        raise InputError(f"a {kind} is a name, or a table with a name, not {entry!r}")
    return sweep(registry.find(kind, name), given, folder)


def _with_companions(attacks: list[Method[Attack]]) -> list[Method[Attack]]:
    """A companion that the suite names itself keeps the parameters that it has there."""
    found = {each.name: each for each in attacks}
    for attack in attacks:
        if isinstance(attack.plugin, ShadowAttack):
            for companion in attack.plugin.companions():
                found.setdefault(companion.name, method_of(companion))
    return list(found.values())


def _one_of_each(methods: list[Method[Any]]) -> list[Method[Any]]:
    names = [method.name for method in methods]
    for method in methods:
        if names.count(method.name) > 1:
            raise InputError(
                f"{method.plugin.kind} {method.name!r} is a column of the results, and can have "
                "only one set of parameters"
            )
    return methods
