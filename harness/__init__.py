"""Does a generator of medical images give its patients away, and what does protecting them cost?

Names are imported when they are first used, so that `harness --help` does not wait for torch.
Plugins import from `harness.contracts`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from . import metrics
    from .auditing.run import audit
    from .conformance.run import CheckFailed, check
    from .pipeline.run import bench
    from .publishing.export import export
    from .publishing.run import publish
    from .selection import select

__all__ = [
    "CheckFailed",
    "InputError",
    "audit",
    "bench",
    "check",
    "export",
    "metrics",
    "publish",
    "select",
]

_HOMES = {
    "CheckFailed": ".conformance.run",
    "audit": ".auditing.run",
    "bench": ".pipeline.run",
    "check": ".conformance.run",
    "export": ".publishing.export",
    "publish": ".publishing.run",
    "select": ".selection",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return importlib.import_module(".metrics", __name__)
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
