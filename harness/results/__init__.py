"""What a run found: its rows, their scores, ranks and columns, and the one rule for risk."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .records import dataframe

__all__ = ["dataframe"]


def __getattr__(name: str) -> Any:
    if name == "dataframe":
        return importlib.import_module(".records", __name__).dataframe
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
