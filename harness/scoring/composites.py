"""Privacy preservation scores: 1 - the mean leak."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

RELEASE_ATTACKS = ("nnd", "mia", "reid")
ALL_ATTACKS = (*RELEASE_ATTACKS, "inversion")
HEADINGS = {"nnd": "L1 copies", "mia": "L2 member", "reid": "L3 re-id", "inversion": "L4 weights"}
COMPOSITES = {
    "pps": (ALL_ATTACKS, "leak"),
    "pps_release": (RELEASE_ATTACKS, "leak"),
    "pps_raw": (ALL_ATTACKS, "raw"),
}

Attacks = Mapping[str, Mapping[str, Any] | None]


def composites(attacks: Attacks) -> tuple[dict[str, float | None], dict[str, str]]:
    """The three scores and the worst leak, and the cause of each that is None.

    A score needs all of its attacks: the one that is missing may be the one that would find a leak.
    """
    measured = {name: result for name, result in attacks.items() if result}
    values: dict[str, float | None] = {}
    causes = {}
    for score, (names, field) in COMPOSITES.items():
        if missing := [name for name in names if name not in measured]:
            values[score], causes[score] = None, f"it needs {', '.join(missing)}"
        else:
            values[score] = 1 - fmean(measured[name][field] for name in names)
    values["worst_leak"] = max((result["leak"] for result in measured.values()), default=None)
    if not measured:
        causes["worst_leak"] = "no attack was measured"
    return values, causes


def leak_of(estimate: float, high: float) -> float:
    """From 0 to 1. Holes where the members should be give them away as surely as copies do."""
    return _clipped(abs(estimate) if high < 0 else estimate)


def leak_bounds(result: Mapping[str, Any]) -> tuple[float, float]:
    """The least and the most leak that an attack's interval allows."""
    low, high = result["low"], result["high"]
    return (_clipped(-high), _clipped(-low)) if high < 0 else (_clipped(low), _clipped(high))


def _clipped(value: float) -> float:
    return float(min(1, max(0, value)))
