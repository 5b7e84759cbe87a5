"""From finished tasks to the rows of results.json."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from pydantic import ValidationError
from torch import Tensor

from ..cache.digests import key
from ..cache.origins import versions_behind
from ..contracts import State
from ..engine.computation import Computation
from ..engine.graph import Task
from ..publishing.releases import release_digest
from ..results import model
from ..results.scores import scored
from ..statistics.leak import Leak
from ..statistics.one_run import USUAL_DELTA, audit_epsilon
from ..statistics.permutation import LEVEL, joint_p_value, swap_p_value
from .fold_means import least_usable, mean_of_folds, most_copies, weakest_claim
from .fold_plan import LPIPS, ReleaseTasks, SpaceTasks
from .guarantees import Premises, guarantee
from .methods import Methods
from .plan import RowTasks
from .utility_plan import Uses

P = TypeVar("P", bound=model.Part)

UNATTACKED = "no attack was measured"


@dataclass
class _Reader:
    """Results for one row, with a note of each that is missing."""

    computation: Computation
    causes: dict[str, str] = field(default_factory=dict)
    failures: list[model.Failure] = field(default_factory=list)

    def __call__(self, task: Task | str, name: str, needed: bool = False) -> State:
        """In place of a task may stand the reason that there is none.

        Without a result that is `needed` the row fails, even if that is nobody's fault.
        """
        if isinstance(task, str):
            self.causes[name] = task
        elif (failure := self.computation.failures.get(task.key)) is None:
            return self.computation.values[task.key]
        elif failure.failed or needed:
            self._fail(name, failure.stage, failure.cause)
        else:
            self.causes[name] = failure.cause
        return None

    def typed(self, part: type[P], values: State, name: str) -> P | None:
        """Figures that results cannot hold, such as an infinite FID, fail one row and no other."""
        try:
            return None if values is None else part.model_validate(values)
        except ValidationError:
            self._fail(name, name, "its figures are not finite, or are out of range")
            return None

    def _fail(self, name: str, stage: str, cause: str) -> None:
        self.causes[name] = f"{stage} failed"
        if (failure := model.Failure(stage=stage, cause=cause)) not in self.failures:
            self.failures.append(failure)


@dataclass(frozen=True)
class RowBuilder:
    """`members` is (folds, suspects). `unavailable` says why a space, or LPIPS, has no weights."""

    methods: Methods
    protocol: model.Protocol
    computation: Computation
    members: Tensor
    premises: Premises
    unavailable: Mapping[str, str]
    canaries: Tensor | None = None

    def row(self, tasks: RowTasks) -> model.Row:
        """A row with its scores, and without its ranks."""
        cell, read, headers = tasks.cell, _Reader(self.computation), self.computation.headers
        generator, methods = cell.generator.plugin, cell.methods
        described = {kind: self.methods.described[method] for kind, method in methods.items()}
        folds = [self._fold(tasks, number, read) for number in range(len(tasks.folds))]
        attacks, leaks = self._attacks(tasks, read)
        p_value = self._p_value(leaks, read)
        claim = weakest_claim([fold.guarantee for fold in folds])
        bound = self._bound(leaks, claim, read)
        unseen = {
            what: read.typed(model.Unseen, read(task, f"unseen.{what}"), f"unseen.{what}")
            for what, task in tasks.unseen.items()
        }
        copies = most_copies([fold.duplicates_of for fold in folds])
        sizes, digests = [fold.released for fold in folds], [fold.digest for fold in folds]
        # A row tells of real masks in any fold.
        masked = (fold for fold in folds if fold.facts.get("masks_of", "nobody") != "nobody")
        row = model.Row(
            generator=cell.generator.name,
            gate=cell.gate.name,
            selector=cell.selector.name,
            seed=cell.seed,
            parameters={kind: dict(each.parameters) for kind, each in described.items()},
            changed={kind: list(each.changed) for kind, each in described.items()},
            labels={kind: self.methods.title(method) for kind, method in methods.items()},
            sources={kind: self.methods.source(method) for kind, method in methods.items()},
            versions=versions_behind(headers[t.key].note for t in tasks.goals if t.key in headers),
            pool=cell.pool,
            control=bool(generator.control),
            real_images=generator.releases_real_images is True,
            status="failed" if read.failures else "ok",
            failures=read.failures,
            released=min(size or 0 for size in sizes) or None,
            digest=(key(digests)[:16] if digests[1:] else digests[0]) if all(digests) else None,
            facts=next(masked, folds[0]).facts,
            attacks=attacks,
            pps=None,
            pps_release=None,
            pps_raw=None,
            worst_leak=None,
            p_value=p_value,
            found=None if p_value is None else p_value <= LEVEL,
            guarantee=claim,
            epsilon_lower=bound,
            duplicates=copies.train + copies.dev if copies else None,
            duplicates_of=copies,
            usable=least_usable([fold.usable for fold in folds]),
            warnings=list(dict.fromkeys(each for fold in folds for each in fold.warnings)),
            metrics={
                name: mean_of_folds([fold.metrics[name] for fold in folds])
                for name in self.protocol.spaces
            },
            utility=mean_of_folds([fold.utility for fold in folds]),
            not_measured=read.causes,
            unranked=[],
        )
        if generator.trained_elsewhere:
            row.trained_elsewhere = True
        if self.protocol.folds:
            row.folds, row.unseen = folds, unseen
        return scored(row, self.protocol.declarations, self.protocol.foreign_attacks)

    def baseline(self, site: int | None, seed: int, folds: Sequence[Uses]) -> model.Baseline:
        read = _Reader(self.computation)
        found = [_utility(uses, read) for uses in folds]
        return model.Baseline(
            site=site,
            seed=seed,
            utility=mean_of_folds(found),
            failures=read.failures,
            not_measured=read.causes,
        )

    def _fold(self, row: RowTasks, number: int, read: _Reader) -> model.Fold:
        tasks, members = row.folds[number], int(self.members[number].sum())
        maker = tasks.made.generator
        _, released, facts = read(tasks.preview, "released", needed=True) or (None, None, {})
        usable = read(tasks.usable, "usable")
        warnings = usable["warnings"] if usable and not row.cell.generator.plugin.control else []
        usable = usable and {name: usable[name] for name in model.Usable.model_fields}
        copies = read(tasks.duplicates, "duplicates")
        return model.Fold(
            members=members,
            files=key(maker.public)[:16] if maker.plugin.trained_elsewhere else None,
            released=released,
            digest=release_digest([self.computation.headers.get(t.key) for t in tasks.kept]),
            facts=facts,
            guarantee=guarantee(row.cell, facts, self.premises, members),
            usable=read.typed(model.Usable, usable, "usable"),
            warnings=warnings,
            duplicates_of=read.typed(model.Copies, copies, "duplicates"),
            utility=_utility(tasks.utility, read),
            metrics={name: self._metrics(tasks, name, read) for name in self.protocol.spaces},
        )

    def _attacks(
        self, tasks: RowTasks, read: _Reader
    ) -> tuple[dict[str, model.AttackResult | None], list[Leak]]:
        results, leaks = {}, []
        for name, task in tasks.attacks.items():
            place = f"attacks.{name}"
            leak = read(task, place)
            results[name] = read.typed(model.AttackResult, leak and leak.public, place)
            leaks += [leak] if results[name] else []
        return results, leaks

    def _p_value(self, leaks: list[Leak], read: _Reader) -> float | None:
        if not leaks:
            read.causes["p_value"] = UNATTACKED
            return None
        statistics = np.concatenate([leak.statistics for leak in leaks])
        if self.protocol.folds:
            return swap_p_value(statistics, self.members[::2].numpy())
        return joint_p_value(statistics, self.members[0].numpy())

    def _bound(
        self, leaks: list[Leak], claim: model.Guarantee | None, read: _Reader
    ) -> model.EpsilonBound | None:
        if self.protocol.membership != "coins":
            read.causes["epsilon_lower"] = (
                'the test of epsilon needs membership = "coins" in the suite'
            )
        elif not leaks:
            read.causes["epsilon_lower"] = UNATTACKED
        else:
            scores = [x.statistics[0] if x.first_fold is None else x.first_fold for x in leaks]
            delta = claim.delta if claim else USUAL_DELTA
            canaries = None if self.canaries is None else self.canaries.numpy()
            bound = audit_epsilon(scores, self.members[0].numpy(), delta, canaries)
            return model.EpsilonBound(**bound._asdict())
        return None

    def _metrics(self, tasks: ReleaseTasks, space: str, read: _Reader) -> model.Metrics | None:
        place = f"metrics.{space}"
        if space in self.unavailable:
            read.causes[place] = self.unavailable[space]
            return None
        metrics = read.typed(model.Metrics, _figures(tasks.spaces[space], read, place), place)
        if metrics and LPIPS in self.unavailable:
            read.causes[f"{place}.lpips_min"] = self.unavailable[LPIPS]
        return metrics


def _utility(uses: Uses, read: _Reader) -> model.Utility | None:
    of_classifier = uses.classifier and read(uses.classifier, "utility.auc")
    of_segmenter = read(uses.segmenter, "utility.dice" if of_classifier else "utility")
    return read.typed(
        model.Utility, {**(of_classifier or {}), **(of_segmenter or {})} or None, "utility"
    )


def _figures(tasks: SpaceTasks, read: _Reader, place: str) -> dict[str, State] | None:
    fidelity, floor, near, unfiltered = (read(task, place) for task in vars(tasks).values())
    if None in (fidelity, floor, near, unfiltered):
        return None
    change = None
    if unfiltered["cosine_distance"] > 1e-9:
        change = near["cosine_distance"] / unfiltered["cosine_distance"] - 1
    else:
        read.causes[f"{place}.cosine_change"] = (
            "the unfiltered release is at distance 0 from the members, so no relative change can "
            "be given"
        )
    return {**fidelity, "lpips_min": None, **near, "cosine_change": change, "floor": floor}
