"""Does a release expose anyone? Boards and audits both ask it here.

    findings = examine(Release.of(pixels), Cohort(split), attacks).findings()

`examine` only plans the work. `findings` does it in memory, with no cache and no files, unless it
is given a reader of tasks that an engine has computed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from .contracts import Attack
from .copies.found import Found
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
    searched, label = cohort.search.of(release), cohort.named(release.label)

    def count(what: str, found: Task[Found], known: Task[Found] | None = None) -> Task:
        return count_copies.task(f"count {what} in {label}")(
            cohort.roles.output, release.picks.output, found.output, known.output if known else None
        )

    whole, partial, shown = searched
    copies = count("whole copies", whole)
    pieces = count("partial copies", partial, known=whole) if partial else UNSEARCHED
    attempts = {attack.name: attempt(attack, release, shown, cohort) for attack in attacks}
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
    missed_planted: bool
    """Whether the search for pieces failed its own test, as it does on very small images."""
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
        found = [task for x in self.folds for task in (x.copies, x.pieces, x.searched.partial)]
        return [each for each in (*found, *self.leaks.values()) if isinstance(each, Task)]

    def findings(self, read: ResultReader | None = None) -> Findings:
        read = read or ResultReader(InMemory())
        copies = [read.part(Copies, fold.copies, "duplicates") for fold in self.folds]
        pieces = [read.part(Copies, fold.pieces, "pieces_of") for fold in self.folds]
        partial = (read(x.searched.partial, "pieces_of") for x in self.folds if x.searched.partial)
        missed = any(each and each.missed_planted for each in partial)
        attacks, leaks = {}, {}
        for name, task in self.leaks.items():
            leak = read(task, f"attacks.{name}")
            attacks[name] = read.typed(AttackResult, leak and leak.public, f"attacks.{name}")
            if leak and attacks[name]:
                leaks[name] = leak
        if not leaks:
            read.causes["p_value"] = UNATTACKED
            return Findings(copies, pieces, missed, attacks, None, leaks)
        p_value = p_value_of(list(leaks.values()), [fold.cohort for fold in self.folds])
        return Findings(copies, pieces, missed, attacks, p_value, leaks)
