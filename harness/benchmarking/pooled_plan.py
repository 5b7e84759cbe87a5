"""The tasks that attack all the folds of a row, and pool what they find."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..contracts import Attack, Generator, ShadowAttack
from ..engine.graph import Graph, Task
from ..stages import pooling, shadows, unseen
from ..suites.declarations import is_standard
from ..suites.method import Method
from ..suites.settings import LEAST_FOLDS_FOR_SHADOWS
from ..suites.suite import Suite
from .attack_plan import AttackPlan, opens_a_model
from .splitting import Folds

NO_MODEL = "the generator does not give the attacks access to its weights"
NO_SHADOWS = (
    f"it needs shadow models, which a suite has only with folds = {LEAST_FOLDS_FOR_SHADOWS} or more"
)


@dataclass(frozen=True)
class Made:
    """What one fold of a row gives to be attacked."""

    generator: Method[Generator]
    """With this fold's files, if it was trained elsewhere."""
    fitted: Task
    pool: Task
    release: Task


@dataclass(frozen=True)
class Attacked:
    """A row as the attacks meet it. `name` is its generator's, and `label` the whole row's."""

    generator: Method[Generator]
    name: str
    label: str
    folds: Sequence[Made]


class PooledPlan:
    """With a single split there is nothing to pool, and an attack is that split's one task."""

    def __init__(self, graph: Graph, folds: Folds, suite: Suite) -> None:
        self.graph, self.folds, self.suite = graph, folds, suite
        self.plans = [
            AttackPlan(graph, fold.usual, suite.encoder_steps, suite.split_seed, folds.paired)
            for fold in folds.each
        ]
        self.suspects, self.seed = self.plans[0].suspects, suite.split_seed
        self.labels: dict[str, Task] = {}
        if folds.outsiders:
            self.labels["members"] = graph.data("labels of all folds", folds.members)
            self.labels["canaries"] = graph.data("canaries", folds.canaries)
            self.references = len(folds.outsiders[0].patients.unique())
            outsiders = graph.data("reference and dev images", folds.outsiders)
            given = {"suspects": self.suspects, "outsiders": outsiders}
            self.real = graph.add("unseen", "gather all patients", unseen.gather, **given)
            label = "measure how rare each real image is"
            self.rarity = graph.add("unseen", label, unseen.measure_rarity, real=self.real)

    def attack(self, method: Method[Attack], row: Attacked) -> Task | str:
        """The task whose result is the row's leak, or the reason why there is none."""
        attack = method.plugin
        subject = row.label if attack.needs == "release" else row.name
        if attack.needs == "model" and not opens_a_model(row.generator):
            return NO_MODEL
        if not isinstance(attack, ShadowAttack):
            leaks = [self._plain(method, row, number) for number in range(len(self.plans))]
        elif len(self.plans) < LEAST_FOLDS_FOR_SHADOWS:
            return NO_SHADOWS
        else:
            seen = [self._observed(method, row, number) for number in range(len(self.plans))]
            leaks = [self._calibrated(method, subject, seen, n) for n in range(len(seen))]
        if not self.folds.paired:
            return leaks[0]
        label, given = f"pool {method.name} on {subject}", {**self.labels, **_by_fold(leaks)}
        return self.graph.add("attack", label, pooling.pool_folds, **given)

    def unseen(self, row: Attacked) -> Mapping[str, Task]:
        """The checks for patients whom the generator should not have seen, by what is checked."""
        if not self.folds.paired:
            return {}
        add, nearness = self.graph.add, {}
        nearness["release", row.label] = [
            add(
                "unseen",
                fold.named(f"measure each patient's nearness to {row.label}"),
                unseen.nearness_of_release,
                real=self.real,
                rarity=self.rarity,
                pool=made.pool,
                release=made.release,
            )
            for fold, made in zip(self.folds.each, row.folds, strict=True)
        ]
        standard = (each for each in self.suite.attacks if is_standard(type(each.plugin)))
        attack = next((each for each in standard if each.plugin.needs == "model"), None)
        if attack and opens_a_model(row.generator):
            nearness["model", row.name] = [
                add(
                    "unseen",
                    fold.named(f"score each patient under the weights of {row.name}"),
                    unseen.nearness_of_model,
                    self.seed,
                    attack=attack,
                    real=self.real,
                    generator=made.generator,
                    fitted=made.fitted,
                )
                for fold, made in zip(self.folds.each, row.folds, strict=True)
            ]
        return {
            what: add(
                "unseen",
                f"check that {subject} saw only its members",
                unseen.compare_with_reference,
                references=self.references,
                **self.labels,
                **_by_fold(tasks),
            )
            for (what, subject), tasks in nearness.items()
        }

    def _plain(self, method: Method[Attack], row: Attacked, number: int) -> Task:
        plan, made, named = self.plans[number], row.folds[number], self.folds.each[number].named
        if method.plugin.needs == "release":
            return plan.on_release(method, named(row.label), made.pool, made.release)
        task = plan.on_generator(method, named(row.name), made.generator, made.fitted)
        assert task
        return task

    def _observed(self, method: Method[Attack], row: Attacked, number: int) -> Task:
        made, named = row.folds[number], self.folds.each[number].named
        if method.plugin.needs == "release":
            return self.graph.add(
                "attack",
                named(f"{method.name} on {row.label}"),
                shadows.observe_release,
                self.seed,
                attack=method,
                release=made.release,
                **self.plans[number].evidence_on(made.pool),
            )
        return self.graph.add(
            "attack",
            named(f"{method.name} on {row.name}"),
            shadows.observe_generator,
            self.seed,
            attack=method,
            suspects=self.suspects,
            generator=made.generator,
            fitted=made.fitted,
        )

    def _calibrated(
        self, method: Method[Attack], subject: str, seen: Sequence[Task], number: int
    ) -> Task:
        """The fold's partner is not among its shadows: every label there is the opposite."""
        others = [task for other, task in enumerate(seen) if other // 2 != number // 2]
        subject = self.folds.each[number].named(f"{method.name} on {subject}")
        evidence = self.graph.add(
            "attack",
            f"calibrate {subject}",
            shadows.calibrate,
            self.seed,
            attack=method,
            suspects=self.suspects,
            own=seen[number],
            **_by_fold(others),
        )
        given = {"suspects": self.suspects, "member": self.plans[number].member}
        label = f"measure {subject}"
        return self.graph.add("attack", label, pooling.measure_fold, evidence=evidence, **given)


def _by_fold(tasks: Sequence[Task]) -> dict[str, Task]:
    """As arguments whose names sort in this order."""
    return {f"fold_{number:03}": task for number, task in enumerate(tasks)}
