"""Whether a generator's claim of differential privacy covers a row's release."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..console.shareable import LARGEST_NUMBER
from ..results.model import Guarantee
from ..suites.suite import Cell

LARGE_DELTA = (
    "delta is at least 1 divided by the number of members, which allows one member to be given "
    "away entirely"
)


def voiding_gates(cells: Iterable[Cell]) -> list[str]:
    """A warning for each gate that voids a generator's guarantee, known before any training."""
    pairs = dict.fromkeys(
        (cell.gate.name, cell.generator.name)
        for cell in cells
        if cell.generator.plugin.private and cell.gate.plugin.reads_members
    )
    return [
        f"gate {gate!r} reads the training set, which differential privacy does not cover, so its "
        f"rows void the guarantee of {generator!r}"
        for gate, generator in pairs
    ]


def voiding_deltas(cells: Iterable[Cell], members: int) -> list[str]:
    """A warning for each generator whose parameter `delta` is too large for so many members."""
    private = (cell.generator for cell in cells if cell.generator.plugin.private)
    deltas = ((each.name, each.parameters.get("delta")) for each in private)
    names = dict.fromkeys(
        name for name, delta in deltas if isinstance(delta, int | float) and delta * members >= 1
    )
    return [
        f"the guarantee of {name!r} will be void, since {LARGE_DELTA}. Choose a delta far under "
        f"1/{members}"
        for name in names
    ]


def guarantee(
    cell: Cell, facts: Mapping[str, Any], patient_level: bool, members: int
) -> Guarantee | None:
    """The generator's `epsilon` and `delta`, and any reason that they are `void`."""
    epsilon, delta = (facts.get(name) for name in ("epsilon", "delta"))
    if not (isinstance(epsilon, int | float) and isinstance(delta, int | float)):
        return None
    if not (0 <= epsilon <= LARGEST_NUMBER and 0 <= delta < 1):
        return None
    reasons = {
        str(facts.get("void")): bool(facts.get("void")),
        "the generator is not declared private, so the members' images decided which margins are "
        "blacked out": (not cell.generator.plugin.private),
        "the gate reads the training set": cell.gate.plugin.reads_members,
        "the data has no patient ids": not patient_level,
        LARGE_DELTA: delta * members >= 1,
    }
    void = next((reason for reason, holds in reasons.items() if holds), None)
    return Guarantee(epsilon=float(epsilon), delta=float(delta), void=void)
