"""From finished tasks to the rows of results.json."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from ..contracts import State
from ..report.text import shareable, without_paths
from ..scoring.composites import composites
from ..scoring.one_run import USUAL_DELTA, audit_epsilon
from ..scoring.permutation import LEVEL, joint_p_value
from ..suite import Suite
from .compute import Computation
from .graph import Task
from .guarantees import guarantee
from .plan import LPIPS, RowTasks, SpaceTasks
from .utility_plan import Baseline


@dataclass
class _Reader:
    """Results for one row, with a note of each that is missing."""

    computation: Computation
    causes: dict[str, str] = field(default_factory=dict)
    failures: list[dict[str, str]] = field(default_factory=list)

    def __call__(self, task: Task | str, name: str) -> State:
        """In place of a task may stand the reason that there is none."""
        if isinstance(task, str):
            self.causes[name] = task
            return None
        setback = self.computation.setbacks.get(task.key)
        if setback is None:
            return self.computation.values[task.key]
        failure = {"stage": setback.stage, "cause": without_paths(setback.cause)}
        if setback.failed and failure not in self.failures:
            self.failures.append(failure)
        self.causes[name] = f"{setback.stage} failed" if setback.failed else failure["cause"]
        return None


def build_row(
    tasks: RowTasks,
    suite: Suite,
    member: Tensor,
    computation: Computation,
    unavailable: Mapping[str, str],
    patient_level: bool,
) -> dict[str, Any]:
    """A row, without its ranks. `unavailable` says why a space, or LPIPS, has no weights."""
    cell, read = tasks.cell, _Reader(computation)
    methods = cell.methods
    _, released, facts = read(tasks.preview, "released") or (None, None, {})
    usable, copies = read(tasks.usable, "usable"), read(tasks.duplicates, "duplicates")

    utility = read(tasks.utility, "utility")
    leaks = {
        name: read(task or "the generator opens no model to attack", f"attacks.{name}")
        for name, task in tasks.attacks.items()
    }
    attacks = {name: leak and shareable(leak.public) for name, leak in leaks.items()}
    scores, causes = composites(attacks)
    statistics = [leak.statistics for leak in leaks.values() if leak]
    p_value = joint_p_value(np.concatenate(statistics), member.numpy()) if statistics else None
    if p_value is None:
        causes["p_value"] = causes["worst_leak"]

    claim, bound = guarantee(cell, facts, patient_level, int(member.sum())), None
    if suite.membership != "coins":
        causes["epsilon_lower"] = 'it needs membership = "coins" in the suite'
    elif statistics:
        delta = claim["delta"] if claim else USUAL_DELTA
        bound = audit_epsilon([each[0] for each in statistics], member.numpy(), delta)._asdict()
    else:
        causes["epsilon_lower"] = causes["worst_leak"]

    metrics: dict[str, Any] = {}
    for name in (space.name for space in suite.spaces):
        if name in unavailable:
            metrics[name], causes[f"metrics.{name}"] = None, unavailable[name]
        else:
            metrics[name] = _metrics(tasks.spaces[name], read, f"metrics.{name}")
        if metrics[name] and LPIPS in unavailable:
            causes[f"metrics.{name}.lpips_min"] = unavailable[LPIPS]
    return {
        **{kind: method.name for kind, method in methods.items()},
        "seed": cell.seed,
        "parameters": {kind: shareable(method.public) for kind, method in methods.items()},
        "labels": {kind: suite.title(method) for kind, method in methods.items()},
        "sources": {kind: suite.source(method) for kind, method in methods.items()},
        "pool": cell.pool,
        "control": cell.generator.plugin.control,
        "status": "failed" if read.failures else "ok",
        "failures": read.failures,
        "released": released,
        "facts": shareable(facts),
        "attacks": attacks,
        **scores,
        "p_value": p_value,
        "found": None if p_value is None else p_value <= LEVEL,
        "guarantee": shareable(claim),
        "epsilon_lower": bound,
        "duplicates": copies and copies["train"] + copies["dev"],
        "duplicates_of": copies,
        "usable": usable and {name: usable[name] for name in ("distinct", "misfit")},
        "warnings": usable["warnings"] if usable and not cell.generator.plugin.control else [],
        "metrics": metrics,
        "utility": utility,
        "not_measured": {**read.causes, **causes},
    }


def build_baseline(baseline: Baseline, computation: Computation) -> dict[str, Any]:
    read = _Reader(computation)
    utility = read(baseline.task, "utility")
    about = {"site": baseline.site, "seed": baseline.seed}
    return {**about, "utility": utility, "failures": read.failures, "not_measured": read.causes}


def _metrics(tasks: SpaceTasks, read: _Reader, name: str) -> dict[str, Any] | None:
    fidelity, floor, near, unfiltered = (read(task, name) for task in vars(tasks).values())
    if None in (fidelity, floor, near, unfiltered):
        return None
    change = None
    if unfiltered["cosine_distance"] > 1e-9:
        change = near["cosine_distance"] / unfiltered["cosine_distance"] - 1
    else:
        read.causes[f"{name}.cosine_change"] = "the unfiltered release is at distance 0"
    return {**fidelity, "lpips_min": None, **near, "cosine_change": change, "floor": floor}
