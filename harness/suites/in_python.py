"""A suite that is given as a dict, in which a plugin's class may stand for its name."""

import os
from collections.abc import Mapping
from typing import Any

from ..contracts import Plugin
from .parameters import defaults, fields_of


def as_table(value: Any, classes: list[type]) -> Any:
    """With the values that a suite file would have. The classes that it names are added."""
    if isinstance(value, type):
        classes.append(value)
        return getattr(value, "name", value.__name__)
    if isinstance(value, Plugin):
        given = {each.name: getattr(value, each.name) for each in fields_of(value)}
        # A list would be taken for a sweep.
        own = {
            k: [x] if isinstance(x, list | tuple) else x
            for k, x in given.items()
            if x != defaults(type(value))[k]
        }
        return as_table({"name": type(value), **own}, classes)
    if isinstance(value, Mapping):
        return {name: as_table(each, classes) for name, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_table(each, classes) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
