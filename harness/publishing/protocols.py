"""Sorting runs into tables. Only rows that met the same patients and the same attacks share one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..cache.keys import key
from ..report.epsilons import epsilon_notes
from ..scoring.composites import ALL_ATTACKS
from ..scoring.ranking import INCOMPARABLE
from .entries import Entry, gather
from .runs import Run

COLUMNS = "attacks", "spaces", "sources", "lpips", "segmenter_steps"
"""Parts of a protocol that a run may lack. Where two runs have one, it must agree."""


@dataclass(eq=False)
class Table:
    """Runs that can be compared."""

    common: dict[str, Any]
    columns: dict[tuple[str, str], Any]
    runs: list[Run] = field(default_factory=list)
    twin: int = 0
    """Tells apart tables that differ only in their columns."""

    @property
    def caution(self) -> str | None:
        """Why its leaks cannot be trusted."""
        balances = (run.content["balance"] for run in self.runs)
        return INCOMPARABLE if any(each and not each["comparable"] for each in balances) else None

    @property
    def protocol(self) -> dict[str, Any]:
        return self.runs[0].protocol

    @cached_property
    def entries(self) -> list[Entry]:
        return gather(self.runs, self.name)

    @cached_property
    def name(self) -> str:
        """For files and links."""
        data = "phantoms" if self.common["data"]["phantom"] else "real"
        return f"{data}-{self.common['sizes']['size']}px-{key(self.common, self.twin)[:6]}"

    @property
    def attacks(self) -> list[str]:
        """The paper's four in its order, and then any others."""
        names = sorted(name for kind, name in self.columns if kind == "attack")
        return [name for name in ALL_ATTACKS if name in names] + [
            name for name in names if name not in ALL_ATTACKS
        ]

    @property
    def spaces(self) -> list[str]:
        """Those asked for, measured or not."""
        return list(dict.fromkeys(name for run in self.runs for name in run.protocol["spaces"]))

    @property
    def has_utility(self) -> bool:
        return ("metric", "utility") in self.columns

    @property
    def title(self) -> str:
        data, sizes = self.common["data"], self.common["sizes"]
        members, controls = (self.common["split"]["patients"][r] for r in ("train", "control"))
        name = next((run.credit.name for run in self.runs if run.credit), "Real images")
        source = "Phantoms (drawn, not real patients)" if data["phantom"] else name
        unit = "patients" if data["patient_level"] else "images (NOT patient-level)"
        return (
            f"{source}: {members} member and {controls} control {unit}, {sizes['size']} px, "
            f"releases of {sizes['release']}"
            + (", members by coins" if self.common.get("membership") == "coins" else "")
        )

    @property
    def credits(self) -> list[str]:
        """To the data's makers."""
        return _distinct_lines(run.credit.credit for run in self.runs if run.credit)

    @property
    def notes(self) -> list[str]:
        """What those who ran it want its readers to know."""
        return _distinct_lines(run.credit.note for run in self.runs if run.credit)

    @cached_property
    def epsilon_notes(self) -> list[str]:
        return list(epsilon_notes([row for run in self.runs for row in run.rows], self.protocol))

    def differences(self, other: "Table") -> list[str]:
        """What keeps two tables apart."""
        parts = sorted(self.common.keys() | other.common.keys())
        shared = sorted(self.columns.keys() & other.columns.keys())
        return [
            *(part for part in parts if self.common.get(part) != other.common.get(part)),
            *(" ".join(each) for each in shared if self.columns[each] != other.columns[each]),
        ]


def tabulate(runs: Sequence[Run]) -> list[Table]:
    """Each run joins the first table that it agrees with."""
    tables: list[Table] = []
    for run in (run for run in runs if run.rows):
        own = _table_of(run)
        table = next((each for each in tables if not each.differences(own)), own)
        if table is own:
            own.twin = sum(each.common == own.common for each in tables)
            tables.append(own)
        table.columns |= own.columns
        table.runs.append(run)
    return tables


def _table_of(run: Run) -> Table:
    protocol = run.protocol
    # How files were read is in the data's digest already.
    common = {name: each for name, each in protocol.items() if name not in (*COLUMNS, "reading")}
    columns: dict[tuple[str, str], Any] = {}
    for kind, part in (("attack", "attacks"), ("space", "spaces")):
        for name, settings in protocol[part].items():
            source = protocol["sources"][part].get(name)
            if kind == "attack" or any(row["metrics"].get(name) for row in run.rows):
                columns[kind, name] = settings, source and source["code"]
    if protocol["lpips"]["weights"]:
        columns["metric", "lpips"] = protocol["lpips"]
    if any(row.get("utility") for row in run.rows):
        columns["metric", "utility"] = protocol.get("segmenter_steps")
    return Table(common, columns)


def _distinct_lines(texts: Iterable[str]) -> list[str]:
    """Each text as one line, without blanks or repeats."""
    lines = (" ".join(text.split()) for text in texts)
    return list(dict.fromkeys(filter(None, lines)))
