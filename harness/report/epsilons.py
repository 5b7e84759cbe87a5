"""Epsilon and delta as columns, in the terminal and on pages alike."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from ..scoring.one_run import most_provable

Row = Mapping[str, Any]

HEADINGS = {"epsilon": "Epsilon", "delta": "Delta", "epsilon_lower": "Epsilon at least"}


class Entry(NamedTuple):
    text: str
    value: float | None = None
    note: str = ""


def epsilon_columns(rows: Sequence[Row]) -> list[str]:
    """Those for which any of the rows has something."""
    claimed = ["epsilon", "delta"] if any(row.get("guarantee") for row in rows) else []
    return claimed + ["epsilon_lower"] * any(row.get("epsilon_lower") for row in rows)


def epsilon_entry(seeds: Sequence[Row], column: str) -> Entry:
    """One method's weakest claim over its seeds, or its mean bound."""
    if column == "epsilon_lower":
        bounds = [bound["epsilon"] for row in seeds if (bound := row.get("epsilon_lower"))]
        return Entry(f"{fmean(bounds):.2f}", fmean(bounds)) if bounds else Entry("not measured")
    claims = [claim for row in seeds if (claim := row.get("guarantee"))]
    if len(claims) < len(seeds):
        return Entry("none")
    if void := next((claim["void"] for claim in claims if claim["void"]), None):
        return Entry("void", note=void if column == "epsilon" else "")
    value = max(claim[column] for claim in claims)
    return Entry(f"{value:.4g}" if value >= 100 else f"{value:.3g}", value)


def epsilon_notes(rows: Sequence[Row], protocol: Mapping[str, Any]) -> Iterator[str]:
    """The sentences without which the columns would promise too much."""
    claims = [claim for row in rows if (claim := row.get("guarantee"))]
    if claims:
        yield "Epsilon and delta are a generator's own claim, and do not cover the dev patients."
    for reason in dict.fromkeys(claim["void"] for claim in claims if claim["void"]):
        yield f"Epsilon is void where {reason}."
    if deltas := [bound["delta"] for row in rows if (bound := row.get("epsilon_lower"))]:
        suspects = sum(protocol["split"]["patients"][role] for role in ("train", "control"))
        yield (
            "Epsilon at least is what the attacks prove, with members drawn by coins. A low bound "
            f"proves no privacy, and with {suspects} suspects none can pass "
            f"{most_provable(suspects, min(deltas)):.2f}."
        )
