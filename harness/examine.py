"""Does a release expose anyone? Boards, audits and evaluations all ask it here.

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
from .engine.messages import Failure
from .engine.task import Task
from .measures.cohort import Cohort
from .measures.copies import Copies, count_copies
from .measures.leaks import (
    NO_RELEASE,
    NOT_MEASURABLE,
    UNATTACKED,
    AttackResult,
    Attempt,
    attempt,
    attempt_on_copies,
    p_value_of,
    pooled_leak,
)
from .measures.reader import ResultReader
from .release.pool import FittedGenerator, Release
from .statistics.leak import Leak
from .suites.declarations import is_strong
from .suites.method import Method

UNSEARCHED = "version 1 of the scoring does not search for partial copies"
NO_PROBES = f"{NOT_MEASURABLE}, since too few patients have another image"
UNRECOGNISABLE = f"{NOT_MEASURABLE}, since even copies of the members' images show no such leak"


def examine(
    release: Release, cohort: Cohort, attacks: Sequence[Method[Attack]], in_part: bool = True
) -> "Examination":
    """Search a release for copies, whole and `in_part`, count them by role, and attack it."""
    searched, label = cohort.search.of(release, in_part), cohort.named(release.label)

    def count(what: str, found: Task[Found], known: Task[Found] | None = None) -> Task:
        return count_copies.task(f"count {what} in {label}")(
            cohort.roles.output, release.picks.output, found.output, known.output if known else None
        )

    whole, partial, anew, shown = searched
    copies = count("whole copies", whole)
    pieces = count("partial copies", partial, known=whole) if partial else UNSEARCHED
    attempts = {
        attack.name: attempt(attack, release.trained, (release.label, shown), cohort)
        for attack in attacks
    }
    on_probes = (x for x in attacks if is_strong(type(x.plugin)) and x.plugin.measures == "L3")
    at_best = {x.name: attempt_on_copies(x, cohort) for x in on_probes if not anew}
    return Examination([ExaminedFold(cohort, searched, copies, pieces, attempts, at_best)])


def examine_weights(
    trained: FittedGenerator, cohort: Cohort, attacks: Sequence[Method[Attack]]
) -> "Examination":
    """The same for a model that comes without a release."""
    attempts = {attack.name: attempt(attack, trained, None, cohort) for attack in attacks}
    return Examination([ExaminedFold(cohort, None, NO_RELEASE, NO_RELEASE, attempts, {})])


def over_folds(examinations: Sequence["Examination"]) -> "Examination":
    """One examination of all the folds of a row. A single split is its only fold."""
    return Examination([fold for each in examinations for fold in each.folds])


@dataclass(frozen=True)
class ExaminedFold:
    """In place of a task may stand the reason why there is none."""

    cohort: Cohort
    searched: Searched | None
    copies: Task[dict[str, int]] | str
    pieces: Task[dict[str, int]] | str
    attempts: Mapping[str, Attempt | str]
    at_best: Mapping[str, Attempt]
    """For re-identification, which some data cannot show: its attack on a release of copies."""

    @property
    def partial(self) -> Task[Found] | None:
        return self.searched.partial if self.searched else None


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
    recognisable: bool = True
    """If not, L3 cannot be measured on these patients."""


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

    @cached_property
    def at_best(self) -> dict[str, Task[Leak] | str]:
        return {x: pooled_leak([y.at_best[x] for y in self.folds]) for x in self.folds[0].at_best}

    @property
    def tasks(self) -> list[Task]:
        """Those that `findings` reads."""
        found = [task for x in self.folds for task in (x.copies, x.pieces, x.partial)]
        leaks = *self.leaks.values(), *self.at_best.values()
        return [each for each in (*found, *leaks) if isinstance(each, Task)]

    def findings(self, read: ResultReader | None = None) -> Findings:
        read = read or ResultReader(InMemory())
        copies = [read.part(Copies, fold.copies, "duplicates") for fold in self.folds]
        pieces = [read.part(Copies, fold.pieces, "pieces_of") for fold in self.folds]
        partial = (read(x.partial, "pieces_of") for x in self.folds if x.partial)
        missed = any(each and each.missed_planted for each in partial)
        attacks, leaks = {}, {}
        beyond = {name: _beyond_reach(task, name, read) for name, task in self.at_best.items()}
        for name, task in self.leaks.items():
            leak = read(beyond.get(name) or task, f"attacks.{name}")
            attacks[name] = read.typed(AttackResult, leak and leak.public, f"attacks.{name}")
            if leak and attacks[name]:
                leaks[name] = leak
        cohorts = [fold.cohort for fold in self.folds]
        if not leaks:
            read.causes["p_value"] = UNATTACKED
        p_value = p_value_of(list(leaks.values()), cohorts) if leaks else None
        return Findings(copies, pieces, missed, attacks, p_value, leaks, not any(beyond.values()))


def _beyond_reach(on_copies: Task[Leak] | str, name: str, read: ResultReader) -> str:
    """Why no release could show an attack's leak, if that is so."""
    assert isinstance(on_copies, Task)
    outcome = read.outcomes.outcome(on_copies)
    if not isinstance(outcome, Failure):
        return "" if outcome.public["found"] and outcome.public["low"] > 0 else UNRECOGNISABLE
    if outcome.failed:
        read(on_copies, f"attacks.{name}")
    return "" if outcome.failed else NO_PROBES
