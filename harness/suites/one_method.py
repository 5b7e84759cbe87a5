"""`harness bench --generator`: a suite's protocol, with one generator in place of its own."""

import shlex
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from .validation import name_and_value

LISTS = "generators", "defences", "controls"
FILTERS = "gates", "selectors", "unfiltered"


def with_one_generator(matrix: Mapping[str, Any], wanted: str) -> tuple[dict[str, Any], bool]:
    """A suite's matrix for `wanted`, as in "otcfm epochs=50", and whether the suite has it already.

    A name alone keeps the suite's own rows of that generator. Anything else gets one row.
    """
    name, settings = name_and_parameters(wanted, "--generator")
    own = {kind: [each for each in matrix[kind] if _name(each) == name] for kind in LISTS}
    listed = any(own.values()) and not settings
    if not listed:
        entry = {**settings, "name": name}
        own = {"generators": [], "defences": [entry], "controls": []}
    kept = {k: each for k, each in matrix.items() if own["generators"] or k not in FILTERS}
    return kept | own, listed


def _name(entry: object) -> object:
    return entry.get("name") if isinstance(entry, dict) else entry


def name_and_parameters(text: str, option: str) -> tuple[str, dict[str, Any]]:
    """Of a method that an `option` gives, as in "otcfm epochs=50"."""
    try:
        name, *settings = shlex.split(text.replace("\\", "/")) or [""]
    except ValueError as error:
        raise InputError(f"{option}: {error}") from error
    for each in (each for each in settings if "=" not in each):
        raise InputError(
            f"{option} takes a name and then parameters, as in 'diffusers path=my-model', and "
            f"{each!r} has no ="
        )
    return name, dict(map(name_and_value, settings))
