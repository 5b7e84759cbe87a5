"""From a suite and its folds to the tasks of each row. Work that rows share is planned once."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ..cache.pretrained import WeightsFile
from ..contracts import Weights
from ..engine.graph import Graph, Task
from ..suites.suite import Cell
from .fold_plan import LPIPS, FoldPlan, ReleaseTasks, SpaceTasks
from .methods import Methods
from .pooled_plan import Attacked, PooledPlan
from .splitting import Folds
from .utility_plan import Uses

__all__ = ["LPIPS", "Plan", "RowTasks", "SpaceTasks", "plan"]


@dataclass(frozen=True)
class RowTasks:
    """The tasks whose results make up a row. A single split is its only fold."""

    cell: Cell
    folds: list[ReleaseTasks]
    attacks: Mapping[str, Task | str]
    """Each attack's task, or the reason why it has none."""
    unseen: Mapping[str, Task]

    @cached_property
    def goals(self) -> list[Task]:
        attacks = [task for task in self.attacks.values() if isinstance(task, Task)]
        of_folds = [task for fold in self.folds for task in fold.goals]
        return [*of_folds, *attacks, *self.unseen.values()]


@dataclass(frozen=True)
class Plan:
    """Every task, and those whose results are reported."""

    graph: Graph
    balance: Task
    rows: list[RowTasks]
    baselines: Mapping[tuple[int | None, int], list[Uses]]
    """By site and seed, what is trained on the real images of each fold."""
    vettings: list[Task]

    @property
    def goals(self) -> list[Task]:
        of_rows = [task for row in self.rows for task in row.goals]
        baselines = [t for folds in self.baselines.values() for uses in folds for t in uses.tasks]
        return [*self.vettings, self.balance, *of_rows, *baselines]

    @property
    def kept(self) -> list[Task]:
        return [task for row in self.rows for fold in row.folds for task in fold.kept]


def plan(
    methods: Methods,
    folds: Folds,
    weights: Mapping[str, WeightsFile | None],
    for_training: Mapping[Weights, WeightsFile],
) -> Plan:
    """`weights` has an entry for each space that can be measured, and for `LPIPS` if it can."""
    suite, graph = methods.suite, Graph()
    pooled = PooledPlan(graph, folds, suite)
    planners = [
        FoldPlan(methods, fold, attacks, weights, for_training)
        for fold, attacks in zip(folds.each, pooled.plans, strict=True)
    ]

    def row(cell: Cell) -> RowTasks:
        releases = [planner.row(cell) for planner in planners]
        names = methods.title(cell.generator), methods.label(cell)
        attacked = Attacked(cell.generator, *names, [each.made for each in releases])
        attacks = {each.name: pooled.attack(each, attacked) for each in suite.attacks}
        return RowTasks(cell, releases, attacks, pooled.unseen(attacked))

    rows, baselines = [row(cell) for cell in suite.cells], defaultdict(list)
    for planner in planners:
        planner.generators.chain_stops()
        for seed in dict.fromkeys(cell.seed for cell in suite.cells):
            for each in planner.utility.baselines([planner.fold.seed(seed)]):
                baselines[each.site, seed].append(each.uses)
    vettings = [task for planner in planners for task in planner.generators.vettings]
    return Plan(graph, pooled.plans[0].balance(), rows, dict(baselines), vettings)
