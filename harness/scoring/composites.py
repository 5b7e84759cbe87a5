"""Privacy preservation scores: 1 - the mean leak."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

RELEASE_ATTACKS = ("nnd", "mia", "reid")
ALL_ATTACKS = (*RELEASE_ATTACKS, "inversion")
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
