"""From a suite and a split to the tasks of each row. Work that rows share is planned once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ..cache.pretrained import WeightsFile
from ..contracts import Gate, Space, Weights
from ..data.split import Split
from ..stages import embed, fidelity, gate, neighbour_audit, preview, select, usable
from ..suites.method import Method
from ..suites.suite import Cell
from ..tasks.graph import Fitting, Graph, Task
from .attack_plan import AttackPlan
from .generator_plan import GeneratorPlan
from .methods import Methods
from .utility_plan import Baseline, UtilityPlan

LPIPS = "LPIPS"


@dataclass(frozen=True)
class SpaceTasks:
    """What a row needs in one space."""

    fidelity: Task
    floor: Task
    neighbours: Task
    unfiltered_neighbours: Task


@dataclass(frozen=True)
class RowTasks:
    """The tasks whose results make up a row. An attack with nothing to attack has none."""

    cell: Cell
    kept: tuple[Task, Task]
    """The pool and the release, which stay in the cache for `harness export`."""
    preview: Task
    usable: Task
    duplicates: Task
    attacks: Mapping[str, Task | None]
    spaces: Mapping[str, SpaceTasks]
    utility: Task | str
    """Or why there is none."""

    @cached_property
    def goals(self) -> list[Task]:
        in_spaces = [task for space in self.spaces.values() for task in vars(space).values()]
        others = [task for task in (*self.attacks.values(), self.utility) if isinstance(task, Task)]
        return [self.preview, self.usable, self.duplicates, *others, *in_spaces]


@dataclass(frozen=True)
class Plan:
    """Every task, and those whose results are reported."""

    graph: Graph
    balance: Task
    rows: list[RowTasks]
    baselines: list[Baseline]
    vettings: list[Task]

    @property
    def goals(self) -> list[Task]:
        of_rows = [task for row in self.rows for task in row.goals]
        return [*self.vettings, self.balance, *of_rows, *(each.task for each in self.baselines)]

    @property
    def kept(self) -> list[Task]:
        return [task for row in self.rows for task in row.kept]


def plan(
    methods: Methods,
    split: Split,
    blind: Split,
    weights: Mapping[str, WeightsFile | None],
    for_training: Mapping[Weights, WeightsFile],
) -> Plan:
    """`weights` has an entry for each space that can be measured, and for `LPIPS` if it can.

    `blind` is the split as private generators get it, in a field of view that no member shaped.
    """
    suite = methods.suite
    generators = GeneratorPlan(Graph(), split, blind, for_training)
    planner = _Planner(methods, split, weights, generators)
    rows = [planner.row(cell) for cell in suite.cells]
    generators.chain_stops()
    baselines = planner.utility.baselines(dict.fromkeys(cell.seed for cell in suite.cells))
    return Plan(planner.graph, planner.attacks.balance(), rows, baselines, [*generators.vettings])


class _Planner:
    def __init__(
        self,
        methods: Methods,
        split: Split,
        weights: Mapping[str, WeightsFile | None],
        generators: GeneratorPlan,
    ) -> None:
        suite = methods.suite
        self.suite, self.weights, self.generators = suite, weights, generators
        self.graph, self.training = generators.graph, generators.usual.training
        self.members = self.graph.data("members", split.training.members)
        self.control = self.graph.data("controls", split.control)
        self.attacks = AttackPlan(self.graph, split, suite.encoder_steps, suite.split_seed)
        self.utility = UtilityPlan(self.graph, split, suite.segmenter_steps)
        self.title, self.label = methods.title, methods.label

    def row(self, cell: Cell) -> RowTasks:
        name = self.title(cell.generator)
        fitted, pool = self.generators.fit_and_sample(cell, name)
        release = self.release(cell, pool)
        plain = Cell(cell.generator, *self.suite.unfiltered, cell.pool, cell.seed)
        unfiltered = self.release(plain, pool)
        label, chosen = self.label(cell), {"pool": pool, "release": release}
        return RowTasks(
            cell,
            (pool, release),
            self.graph.add("preview", f"preview {label}", preview.preview_release, **chosen),
            self.graph.add(
                "usable",
                f"check {label}",
                usable.check_release,
                members=self.members,
                control=self.control,
                **chosen,
            ),
            self.attacks.duplicates(label, pool, release),
            {
                attack.name: self.attacks.on_release(attack, label, pool, release)
                if attack.plugin.needs == "release"
                else self.attacks.on_generator(attack, name, cell.generator, fitted)
                for attack in self.suite.attacks
            },
            {
                space.name: self.in_space(space, label, pool, release, unfiltered)
                for space in self.suite.spaces
                if space.name in self.weights
            },
            self.utility.of_release(label, pool, release, cell.seed),
        )

    def release(self, cell: Cell, pool: Task) -> Task:
        generator = cell.generator.plugin
        return self.graph.add(
            "select",
            f"select {self.label(cell)}",
            select.select_release,
            cell.seed,
            selector=cell.selector,
            scored=self.scored(cell.gate, pool, cell.seed),
            drop=cell.gate.parameters["drop"],
            size=self.suite.release,
            may_fall_short=generator.control or generator.trained_elsewhere,
        )

    def scored(self, method: Method[Gate], pool: Task, seed: int) -> Task:
        name = self.title(method)
        state = self.graph.add(
            "fit gate",
            f"fit gate {name}",
            gate.fit_gate,
            seed,
            gate=Fitting(method),
            training=self.training,
        )
        label = f"score {pool.subject} with {name}"
        return self.graph.add(
            "score", label, gate.score_pool, seed, gate=method, state=state, pool=pool
        )

    def in_space(
        self, space: Method[Space], label: str, pool: Task, release: Task, unfiltered: Task
    ) -> SpaceTasks:
        add, where = self.graph.add, f"in {space.name}"

        def vectors(images: Task, what: str) -> Task:
            given = {"space": space, "weights": self.weights[space.name], "images": images}
            return add("embed", f"embed {what} {where}", embed.embed, **given)

        real = {
            "members": vectors(self.members, "members"),
            "control": vectors(self.control, "controls"),
        }
        candidates = vectors(pool, pool.subject)
        bank = {
            "members": self.members,
            "vectors": real["members"],
            "trunk": self.weights.get(LPIPS),
        }
        thresholds = add(
            "neighbours",
            f"members' neighbours {where}",
            neighbour_audit.calibrate_neighbours,
            **bank,
        )
        real["members"].vets_input = thresholds.vets_input = True
        closeness = add(
            "neighbours",
            f"neighbours of {pool.subject} {where}",
            neighbour_audit.audit_pool,
            pool=pool,
            pool_vectors=candidates,
            **bank,
        )

        def summary(chosen: Task) -> Task:
            given = {"closeness": closeness, "thresholds": thresholds, "release": chosen}
            name = f"neighbours of {chosen.subject} {where}"
            return add("neighbours", name, neighbour_audit.summarise_neighbours, **given)

        chosen = {"pool": candidates, "release": release}
        real = {
            name: add("fidelity", f"describe {each.subject}", fidelity.describe, vectors=each)
            for name, each in real.items()
        }
        return SpaceTasks(
            add(
                "fidelity",
                f"fidelity of {label} {where}",
                fidelity.measure_fidelity,
                **chosen,
                **real,
            ),
            add("fidelity", f"fidelity of real images {where}", fidelity.measure_floor, **real),
            summary(release),
            summary(unfiltered),
        )
