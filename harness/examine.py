"""Does a release expose anyone? Boards and audits both ask it here.

    findings = examine(Release.of(pixels), Cohort(split), attacks).findings()

`examine` only plans the work. `findings` does it in memory, with no cache and no files, unless it
is given a reader of tasks that an engine has computed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from .contracts import Attack
from .copies.search import Searched
from .engine.memory import InMemory
from .engine.task import Task
from .measures.cohort import Cohort
from .measures.copies import Copies, count_copies
from .measures.leaks import UNATTACKED, AttackResult, Attempt, attempt, p_value_of, pooled_leak
from .measures.reader import ResultReader
from .release.pool import Release
from .statistics.leak import Leak
from .suites.method import Method

UNSEARCHED = "version 1 of the scoring does not search for partial copies"


def examine(release: Release, cohort: Cohort, attacks: Sequence[Method[Attack]]) -> "Examination":
    """Search a release for copies, count them by whom they show, and attack it."""
    searched = cohort.search.of(release)

    label, given = cohort.named(release.label), (cohort.roles.output, release.picks.output)
    whole = searched.whole.output
    copies = count_copies.task(f"count copies in {label}")(*given, whole)
    pieces: Task | str = UNSEARCHED
    if searched.partial:
        pieces = count_copies.task(f"count pieces in {label}")(
            *given, searched.partial.output, whole
        )

    attempts = {each.name: attempt(each, release, searched.shown, cohort) for each in attacks}
    return Examination([ExaminedFold(cohort, searched, copies, pieces, attempts)])


def over_folds(examinations: Sequence["Examination"]) -> "Examination":
    """One examination of all the folds of a row. A single split is its only fold."""
    return Examination([fold for each in examinations for fold in each.folds])


@dataclass(frozen=True)
class ExaminedFold:
    """In place of a task may stand the reason why there is none."""

    cohort: Cohort
    searched: Searched
    copies: Task[dict[str, int]]
    pieces: Task[dict[str, int]] | str
    attempts: Mapping[str, Attempt | str]


@dataclass(frozen=True)
class Findings:
    """What `results.risk.assess` goes by. None stands for what was not measured."""

    copies: list[Copies | None]
    pieces: list[Copies | None]
    """In each fold: the near-copies, and the other images that hold a piece of a real one."""
    attacks: dict[str, AttackResult | None]
    p_value: float | None
    """Of one test over all the attacks."""
    leaks: dict[str, Leak]
    """Private: they hold a figure for each patient."""


@dataclass(frozen=True)
class Examination:
    folds: list[ExaminedFold]

    @cached_property
    def leaks(self) -> dict[str, Task[Leak] | str]:
        def pooled(name: str) -> Task[Leak] | str:
            attempts = [fold.attempts[name] for fold in self.folds]
            made = [each for each in attempts if isinstance(each, Attempt)]
            return pooled_leak(made) if made else str(attempts[0])

        return {name: pooled(name) for name in self.folds[0].attempts}

    @property
    def tasks(self) -> list[Task]:
        """Those that `findings` reads."""
        counts = [task for fold in self.folds for task in (fold.copies, fold.pieces)]
        return [each for each in (*counts, *self.leaks.values()) if isinstance(each, Task)]

    def findings(self, read: ResultReader | None = None) -> Findings:
        read = read or ResultReader(InMemory())
        copies = [
            read.typed(Copies, read(x.copies, "duplicates"), "duplicates") for x in self.folds
        ]
        pieces = [read.typed(Copies, read(x.pieces, "pieces_of"), "pieces_of") for x in self.folds]
        attacks, leaks = {}, {}
        for name, task in self.leaks.items():
            leak = read(task, f"attacks.{name}")
            attacks[name] = read.typed(AttackResult, leak and leak.public, f"attacks.{name}")
            if leak and attacks[name]:
                leaks[name] = leak
        if not leaks:
            read.causes["p_value"] = UNATTACKED
            return Findings(copies, pieces, attacks, None, leaks)
        p_value = p_value_of(list(leaks.values()), [fold.cohort for fold in self.folds])
        return Findings(copies, pieces, attacks, p_value, leaks)
