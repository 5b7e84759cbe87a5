"""The tasks that attack a release or a model. `bench` and `audit` share them, and their cache."""

from copy import copy

from ..contracts import Attack, Generator, ImageSet, Suspects
from ..data.split import Split
from ..engine.graph import Graph, Task
from ..stages import attack, attacker, balance, duplicates, match
from ..suites.method import Method


class AttackPlan:
    """Attacks on one split. Their draws follow the split's seed, so all rows meet one attacker."""

    def __init__(
        self,
        graph: Graph,
        split: Split,
        encoder_steps: int,
        seed: int,
        in_folds: bool = False,
        in_poses: bool = False,
    ) -> None:
        self.graph, self.seed, self.in_folds = graph, seed, in_folds
        self.usual_among: int | None = None
        self.suspects = graph.data("suspects", split.suspects)
        self.member = graph.data("labels", split.is_member)
        self.dev = graph.data("dev images", split.training.dev)
        self.attacker = graph.add(
            "fit attacker",
            "fit the attacks' encoder" if encoder_steps else "learn how real images differ",
            attacker.fit_attacker,
            seed,
            suspects=self.suspects,
            steps=encoder_steps,
            in_poses=in_poses,
        )
        self._match_strangers("match real images with other patients'")

    def among(self, suspects: Suspects, how: str, further: ImageSet | None = None) -> "AttackPlan":
        """A plan whose `closeness` searches these images, with the same attacker.

        `further` ones are searched too, but do not set the alarm's threshold: they may be the same
        images again under other patients, which would pull it to 0.
        """
        plan = copy(self)
        plan.suspects = self.graph.data(f"suspects {how}", suspects)
        plan.dev = self.graph.data("no dev images", suspects.reference)
        plan._match_strangers(f"match real images with other patients', {how}")
        if further:
            plan.dev = plan.real["dev"] = self.graph.data(f"further images {how}", further)
            plan.usual_among = len(suspects.targets)
        return plan

    def _match_strangers(self, label: str) -> None:
        self.real = {"attacker": self.attacker, "suspects": self.suspects, "dev": self.dev}
        self.strangers = self.graph.add(
            "match", label, match.match_strangers, self.seed, **self.real
        )

    def balance(self) -> Task:
        given = {"suspects": self.suspects, "member": self.member}
        label = "compare members with control patients"
        return self.graph.add("balance", label, balance.measure_balance, self.seed, **given)

    def matched(self, pool: Task) -> Task:
        label = f"match {pool.subject} with real images"
        return self.graph.add("match", label, match.match_pool, self.seed, pool=pool, **self.real)

    def closeness(self, pool: Task) -> Task:
        """How near each image of a pool comes to a real one, against the alarm's bar."""
        return self.graph.add(
            "alarm",
            f"look for copies in {pool.subject}",
            duplicates.measure_closeness,
            suspects=self.suspects,
            dev=self.dev,
            strangers=self.strangers,
            pool=pool,
            matched=self.matched(pool),
            usual_among=self.usual_among,
        )

    def duplicates(self, label: str, pool: Task, release: Task) -> Task:
        return self.graph.add(
            "alarm",
            f"count copies in {label}",
            duplicates.count_duplicates,
            suspects=self.suspects,
            member=self.member,
            closeness=self.closeness(pool),
            release=release,
        )

    def on_release(self, method: Method[Attack], label: str, pool: Task, release: Task) -> Task:
        return self.graph.add(
            "attack",
            f"{method.name} on {label}",
            attack.attack_release,
            self.seed,
            attack=method,
            member=self.member,
            in_folds=self.in_folds,
            release=release,
            **self.evidence_on(pool),
        )

    def evidence_on(self, pool: Task) -> dict[str, Task]:
        """The label-blind inputs of `release_target`."""
        return {
            "suspects": self.suspects,
            "attacker": self.attacker,
            "strangers": self.strangers,
            "pool": pool,
            "matched": self.matched(pool),
        }

    def on_generator(
        self, method: Method[Attack], label: str, generator: Method[Generator], fitted: Task
    ) -> Task | None:
        """None if the attack needs a model and the generator opens none."""
        if method.plugin.needs == "model" and not opens_a_model(generator):
            return None
        return self.graph.add(
            "attack",
            f"{method.name} on {label}",
            attack.attack_generator,
            self.seed,
            attack=method,
            member=self.member,
            suspects=self.suspects,
            generator=generator,
            fitted=fitted,
            in_folds=self.in_folds,
        )


def opens_a_model(generator: Method[Generator]) -> bool:
    return type(generator.plugin).model is not Generator.model
