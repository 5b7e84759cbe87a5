"""Whether a generator's claim of differential privacy covers a row's release."""

import math
from collections.abc import Mapping
from typing import Any

from ..suite import Cell


def guarantee(cell: Cell, facts: Mapping[str, Any], patient_level: bool) -> dict[str, Any] | None:
    """The generator's `epsilon` and `delta`, and any reason that they are `void`."""
    epsilon, delta = (facts.get(name) for name in ("epsilon", "delta"))
    if not (isinstance(epsilon, int | float) and isinstance(delta, int | float)):
        return None
    if not (0 <= epsilon < math.inf and 0 <= delta < 1):
        return None
    reasons = {
        str(facts.get("void")): bool(facts.get("void")),
        "the generator is not declared private, so the members shaped its field of view": (
            not cell.generator.plugin.private
        ),
        "the gate reads the training set": cell.gate.plugin.reads_members,
        "the data has no patient ids": not patient_level,
    }
    void = next((reason for reason, holds in reasons.items() if holds), None)
    return {"epsilon": float(epsilon), "delta": float(delta), "void": void}
