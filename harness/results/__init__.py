"""The models of results.json and audit.json, the scores, and the one rule for risk."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..boards.records import dataframe

__all__ = ["dataframe"]


def __getattr__(name: str) -> Any:
    if name == "dataframe":
        return importlib.import_module("..boards.records", __name__).dataframe
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
