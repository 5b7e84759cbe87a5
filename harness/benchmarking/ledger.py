"""Keeping results.json up to date while a run goes on."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..cache.files import write_json
from ..cache.origins import found_code
from ..measures.balance import Balance
from ..publishing.files import write_site
from ..publishing.releases import write_index
from ..results.model import FORMAT, RANKING, Results, Row, Source, Sources
from ..results.ranks import fill_in_ranks
from ..results.runs import FILE
from ..suites.method import Method
from .description import provenance, stage_costs, training_seconds
from .earlier import EarlierResults
from .plan import Plan, RowTasks
from .private import write_failures
from .rows import RowBuilder

FEW_ROWS = 100
PATIENCE = 20
"""Keeping a large file up to date takes at most one part in so many of the run's time."""


class Ledger:
    """`drawn` says whether the harness drew the split, and `command` is as results show it."""

    def __init__(
        self, plan: Plan, builder: RowBuilder, command: list[str], drawn: bool, out: Path
    ) -> None:
        self.plan, self.builder, self.computation = plan, builder, builder.computation
        self.command, self.drawn, self.out = command, drawn, out
        self.earlier = EarlierResults(out)
        self._rows: dict[int, tuple[list[Any], Row]] = {}
        self._due, self._seen, self._written = 0.0, -1, -1

    def tick(self, now: bool = False) -> None:
        """Write the rows that are finished, if there are new ones.

        Earlier results stay in place until the user's files have been vetted and a row is there.
        """
        known = len(self.computation.values) + len(self.computation.failures)
        began = time.monotonic()
        if not self.computation.vetted or known == self._seen or (began < self._due and not now):
            return
        self._seen = known
        finished = len(self._finished())
        if finished != self._written and (finished or not self.earlier.exist):
            self.write()
        if self._written >= 0:
            write_failures(self.out, self.computation)
        took = time.monotonic() - began
        self._due = began + (PATIENCE * took if len(self.plan.rows) > FEW_ROWS else 0)

    def write(self) -> Results:
        """Write results.json, and return what it holds."""
        finished = self._finished()
        results = self._results(finished)
        if self._written < 0:
            self.earlier.make_way_for(results)
            write_site({}, self.out)  # An earlier run's page must not stand beside these results.
        kept = {
            digest: [task.key for task in (*fold.kept, closest)]
            for row, tasks in zip(results.rows, finished.values(), strict=True)
            for digest, fold, closest in zip(
                row.release_digests, tasks.folds, tasks.closest, strict=True
            )
            if digest
        }
        write_json(results.stored(), self.out / FILE)
        write_index(self.out, self.computation.store, kept)
        self._written = len(finished)
        return results

    def _results(self, finished: dict[int, RowTasks]) -> Results:
        computation, headers = self.computation, self.computation.headers
        methods, found = self.builder.methods, found_code(each.note for each in headers.values())

        def sources(plugins: Mapping[str, Method[Any]]) -> dict[str, Source | None]:
            return {name: methods.source(method, found) for name, method in plugins.items()}

        of_columns = Sources(
            attacks=sources({each.name: each for each in methods.suite.attacks}),
            spaces=sources({each.name: each for each in methods.suite.spaces}),
        )
        results = Results(
            format=FORMAT,
            protocol=self.builder.protocol.model_copy(update={"sources": of_columns}),
            provenance=provenance(self.command, headers),
            balance=self._balance(),
            unfinished=len(self.plan.rows) - len(finished),
            ranking=RANKING,
            stages=stage_costs(headers, computation.computed),
            training_seconds=training_seconds(finished.values(), methods, headers),
            baselines=[
                self.builder.baseline(site, seed, folds)
                for (site, seed), folds in self.plan.baselines.items()
                if all(computation.settled(task) for each in folds for task in each.tasks)
            ],
            rows=[
                self._row(number, tasks).model_copy(update={"sources": sources(tasks.cell.methods)})
                for number, tasks in finished.items()
            ],
        )
        fill_in_ranks(results)
        return results

    def _balance(self) -> Balance | None:
        """Under a split that we drew, any difference is chance, and the tests allow for chance."""
        found = self.computation.values.get(self.plan.balance.key)
        if found is None:
            return None if self.drawn else Balance(comparable=False)
        return Balance(**found, comparable=self.drawn or not found["differ"])

    def _finished(self) -> dict[int, RowTasks]:
        settled = self.computation.settled
        return {n: row for n, row in enumerate(self.plan.rows) if all(map(settled, row.goals))}

    def _row(self, number: int, tasks: RowTasks) -> Row:
        """Built once, unless one of its results has been computed again."""
        made_from = [self.computation.headers.get(task.key) for task in tasks.goals]
        if number not in self._rows or self._rows[number][0] != made_from:
            self._rows[number] = made_from, self.builder.row(tasks)
        return self._rows[number][1]
