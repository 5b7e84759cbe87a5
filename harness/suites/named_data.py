"""Data sets by name."""

from pathlib import Path
from typing import cast

from ..contracts import PublicSet
from ..data.public import home_of
from ..errors import InputError
from .method import configure
from .registry import Registry


def public_set(name: str, registry: Registry) -> PublicSet:
    return cast(PublicSet, configure(registry.find(PublicSet.kind, name), {}).plugin)


def public_sets(registry: Registry) -> list[PublicSet]:
    names = sorted(name for kind, name in registry.plugins if kind == PublicSet.kind)
    return [public_set(name, registry) for name in names]


def data_path(given: Path, registry: Registry, cache: Path | None) -> Path:
    """The folder of the public set that has this name, unless there is a path of that name."""
    if given.exists() or (PublicSet.kind, str(given)) not in registry.plugins:
        return given
    home = home_of(public_set(str(given), registry), cache)
    if not home.is_dir():
        raise InputError(
            f"the data set {given} is not here yet. Fetch it with `harness datasets get {given}`"
            + (", and the same --cache" if cache else "")
        )
    return home
