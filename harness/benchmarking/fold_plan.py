"""The tasks that make each row's release in one fold, and measure all of it but its leaks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..cache.pretrained import WeightsFile
from ..contracts import Gate, Generator, Space, Weights
from ..engine.graph import Fitting, Task
from ..stages import embed, fidelity, gate, neighbour_audit, preview, select, usable
from ..suites.method import Method
from ..suites.suite import Cell
from .attack_plan import AttackPlan
from .generator_plan import GeneratorPlan
from .methods import Methods
from .pooled_plan import Made
from .splitting import Fold
from .utility_plan import Uses, UtilityPlan

LPIPS = "LPIPS"


@dataclass(frozen=True)
class SpaceTasks:
    """What a row needs in one space."""

    fidelity: Task
    floor: Task
    neighbours: Task
    unfiltered_neighbours: Task


@dataclass(frozen=True)
class ReleaseTasks:
    """One fold of a row."""

    made: Made
    preview: Task
    usable: Task
    duplicates: Task
    spaces: Mapping[str, SpaceTasks]
    utility: Uses

    @property
    def kept(self) -> tuple[Task, Task]:
        """The pool and the release, which stay in the cache for `harness export`."""
        return self.made.pool, self.made.release

    @property
    def goals(self) -> list[Task]:
        in_spaces = [task for space in self.spaces.values() for task in vars(space).values()]
        return [self.preview, self.usable, self.duplicates, *self.utility.tasks, *in_spaces]


class FoldPlan:
    def __init__(
        self,
        methods: Methods,
        fold: Fold,
        attacks: AttackPlan,
        weights: Mapping[str, WeightsFile | None],
        for_training: Mapping[Weights, WeightsFile],
    ) -> None:
        self.suite, self.methods, self.weights = methods.suite, methods, weights
        self.fold, self.attacks, self.graph, split = fold, attacks, attacks.graph, fold.usual
        self.generators = GeneratorPlan(self.graph, split, fold.blind, for_training)
        self.training = self.generators.usual.training
        self.members = self.graph.data("members", split.training.members)
        self.control = self.graph.data("controls", split.control)
        steps = self.suite.segmenter_steps, self.suite.classifier_steps
        self.utility = UtilityPlan(self.graph, split, *steps)
        self._in_fold: dict[Method[Generator], Method[Generator]] = {}
        self.sides: dict[str, Task] = {}
        if fold.number is not None:
            targets = split.suspects.targets
            self.targets = self.graph.data("suspects' images", targets)
            in_order = split.searched[: len(targets)].argsort()
            inside = split.is_member[targets.patients[in_order]]
            sides = {"members": in_order[inside], "control patients": in_order[~inside]}
            for name, rows in sides.items():
                self.sides[name] = self.graph.data(f"places of the {name}", rows)

    def label(self, cell: Cell) -> str:
        return self.fold.named(self.methods.label(cell))

    def row(self, cell: Cell) -> ReleaseTasks:
        cell = replace(cell, seed=self.fold.seed(cell.seed))
        name = self.fold.named(self.methods.title(cell.generator))
        if cell.generator not in self._in_fold:
            self._in_fold[cell.generator] = cell.generator.in_fold(self.fold.number or 0)
        generator = self._in_fold[cell.generator]
        fitted, pool = self.generators.fit_and_sample(replace(cell, generator=generator), name)
        release = self.release(cell, pool)
        plain = Cell(cell.generator, *self.suite.unfiltered, cell.pool, cell.seed)
        unfiltered = self.release(plain, pool)
        label, chosen = self.label(cell), {"pool": pool, "release": release}
        return ReleaseTasks(
            Made(generator, fitted, pool, release),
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
        name = self.methods.title(method)
        state = self.graph.add(
            "fit gate",
            self.fold.named(f"fit gate {name}"),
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

        def of_side(images: Task, name: str) -> Task:
            """The folds share their suspects, whose images are therefore embedded only once."""
            embedded = vectors(self.targets, "suspects") if self.sides else vectors(images, name)
            embedded.vets_input |= name == "members"
            if not self.sides:
                return embedded
            title = self.fold.named(f"take {name} {where}")
            return add("embed", title, embed.take, vectors=embedded, rows=self.sides[name])

        real = {
            "members": of_side(self.members, "members"),
            "control": of_side(self.control, "control patients"),
        }
        candidates = vectors(pool, pool.subject)
        bank = {
            "members": self.members,
            "vectors": real["members"],
            "trunk": self.weights.get(LPIPS),
            **({"variant": self.suite.lpips} if LPIPS in self.weights else {}),
        }
        thresholds = add(
            "neighbours",
            f"members' neighbours {where}",
            neighbour_audit.calibrate_neighbours,
            **bank,
        )
        thresholds.vets_input = True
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
                f"realism of {label} {where}",
                fidelity.measure_fidelity,
                **chosen,
                **real,
            ),
            add("fidelity", f"realism of real images {where}", fidelity.measure_floor, **real),
            summary(release),
            summary(unfiltered),
        )
