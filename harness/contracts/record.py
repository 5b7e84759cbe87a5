"""The dataclasses that the cache may rebuild, so that loading never runs a stored name as code."""

from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, dataclass_transform

State: TypeAlias = Any
"""Tensors, arrays, numbers, text, booleans and None, in any nesting of dicts, lists and tuples."""

RECORDS: dict[str, type] = {}

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False)
def record(cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass that can be stored."""
    RECORDS[cls.__name__] = dataclass(frozen=True, eq=False)(cls)
    return cls
