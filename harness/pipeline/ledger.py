"""Keeping results.json up to date while a run goes on."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from ..publishing.files import write_site
from ..scoring.ranking import bars_to_a_rank, rank
from ..suite import Suite
from . import results
from .compute import Computation
from .plan import Plan, RowTasks
from .releases import release_digest, write_index
from .rows import build_baseline, build_row

FEW_ROWS = 100
PATIENCE = 20
"""Keeping a large file up to date takes at most one part in so many of the run's time."""


class Ledger:
    """`head` is the part of results.json that is known before the run."""

    def __init__(
        self,
        head: Mapping[str, Any],
        suite: Suite,
        plan: Plan,
        computation: Computation,
        member: Tensor,
        unavailable: Mapping[str, str],
        drawn: bool,
        out: Path,
    ) -> None:
        self.head, self.suite, self.plan, self.computation = head, suite, plan, computation
        self.member, self.unavailable, self.drawn, self.out = member, unavailable, drawn, out
        self._rows: dict[int, tuple[list[Any], dict[str, Any]]] = {}
        self._due, self._seen, self._written = 0.0, -1, -1

    def tick(self, now: bool = False) -> None:
        """Write the rows that are finished, if there are new ones.

        Not before the user's files have been vetted: a refusal must leave older results alone.
        """
        known = len(self.computation.values) + len(self.computation.setbacks)
        began = time.monotonic()
        if not self.computation.vetted or known == self._seen or (began < self._due and not now):
            return
        self._seen = known
        finished = self._finished()
        if len(finished) != self._written:
            self.write()
        took = time.monotonic() - began
        self._due = began + (PATIENCE * took if len(self.plan.rows) > FEW_ROWS else 0)

    def write(self) -> dict[str, Any]:
        """Write results.json and return it."""
        computation, finished = self.computation, self._finished()
        balance = computation.values.get(self.plan.balance.key)
        # Under a split that we drew, any difference is chance, and the tests allow for chance.
        comparable = self.drawn or bool(balance and not balance["differ"])
        rows = [self._row(number, tasks) for number, tasks in finished.items()]
        for row in rows:
            row["unranked"] = bars_to_a_rank(row, self.suite.release, comparable)
        rank(rows)
        headers = computation.headers
        content = {
            **self.head,
            "provenance": self.head["provenance"] | results.hardware(headers),
            "balance": balance and {**balance, "comparable": comparable},
            "unfinished": len(self.plan.rows) - len(rows),
            "stages": results.stage_costs(headers, computation.computed),
            "baselines": [
                build_baseline(each, computation)
                for each in self.plan.baselines
                if computation.settled(each.task)
            ],
            "rows": rows,
        }
        if self._written < 0:
            write_site({}, self.out)  # An earlier run's page must not stand beside these results.
        write_index(self.out, computation.store, finished.values(), headers)
        results.write_json(content, self.out / "results.json")
        self._written = len(rows)
        return content

    def _finished(self) -> dict[int, RowTasks]:
        settled = self.computation.settled
        return {n: row for n, row in enumerate(self.plan.rows) if all(map(settled, row.goals))}

    def _row(self, number: int, tasks: RowTasks) -> dict[str, Any]:
        """Built once, unless one of its results has been computed again."""
        headers = self.computation.headers
        made_from = [headers.get(task.key) for task in tasks.goals]
        if number not in self._rows or self._rows[number][0] != made_from:
            given = self.suite, self.member, self.computation, self.unavailable
            row = build_row(tasks, *given, self.head["protocol"]["data"]["patient_level"])
            self._rows[number] = made_from, row | {"digest": release_digest(tasks, headers)}
        return self._rows[number][1]
