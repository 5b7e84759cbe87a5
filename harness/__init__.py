"""Does a generator of medical images give its patients away, and what does protecting them cost?

Names are imported when they are first used, so that `harness --help` does not wait for torch.
Plugins import from `harness.contracts` and `harness.toolkit`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from . import metrics, results, toolkit
    from .auditing.run import audit
    from .auditing.verification import verify
    from .benchmarking.round_trip import split
    from .benchmarking.run import bench
    from .benchmarking.selection import select
    from .boards.comparison import compare
    from .conformance.run import CheckFailed, check
    from .evaluating.result import Evaluation
    from .evaluating.run import Evaluator, evaluate
    from .publishing.export import export
    from .publishing.run import publish
    from .publishing.table import table

__all__ = [
    "CheckFailed",
    "Evaluation",
    "Evaluator",
    "InputError",
    "audit",
    "bench",
    "check",
    "compare",
    "evaluate",
    "export",
    "metrics",
    "publish",
    "results",
    "select",
    "split",
    "table",
    "toolkit",
    "verify",
]

_HOMES = {
    "CheckFailed": ".conformance.run",
    "Evaluation": ".evaluating.result",
    "Evaluator": ".evaluating.run",
    "audit": ".auditing.run",
    "bench": ".benchmarking.run",
    "check": ".conformance.run",
    "compare": ".boards.comparison",
    "evaluate": ".evaluating.run",
    "export": ".publishing.export",
    "publish": ".publishing.run",
    "select": ".benchmarking.selection",
    "split": ".benchmarking.round_trip",
    "table": ".publishing.table",
    "verify": ".auditing.verification",
}


def __getattr__(name: str) -> Any:
    if name in ("metrics", "results", "toolkit"):
        return importlib.import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
