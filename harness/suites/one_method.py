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
    try:
        name, *settings = shlex.split(wanted.replace("\\", "/")) or [""]
    except ValueError as error:
        raise InputError(f"--generator: {error}") from error
    own = {kind: [each for each in matrix[kind] if _name(each) == name] for kind in LISTS}
    listed = any(own.values()) and not settings
    if not listed:
        entry = {**dict(map(_setting, settings)), "name": name}
        own = {"generators": [], "defences": [entry], "controls": []}
    kept = {k: each for k, each in matrix.items() if own["generators"] or k not in FILTERS}
    return kept | own, listed


def _name(entry: object) -> object:
    return entry.get("name") if isinstance(entry, dict) else entry


def _setting(text: str) -> tuple[str, object]:
    if "=" not in text:
        raise InputError(
            f"--generator takes a name and then parameters, as in 'otcfm epochs=50', and {text!r} "
            "has no ="
        )
    return name_and_value(text)
