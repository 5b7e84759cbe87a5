"""The tasks of an audit."""

from collections.abc import Mapping

import torch

from ..benchmarking.attack_plan import AttackPlan
from ..contracts import Attack
from ..data.split import Split
from ..results.model import Declaration
from ..results.scores import standard_attacks
from ..stages.generate import Pool
from ..suites.declarations import declaration, is_standard
from ..suites.method import Method, configure
from ..suites.registry import Registry
from ..tasks.graph import Graph, Task
from . import planted


def audit_attacks() -> dict[str, Method[Attack]]:
    """The standard attacks that need only the images, by name and in the order of their leaks."""
    classes = (each.cls for each in Registry().plugins.values())
    found = [
        configure(cls, {})
        for cls in classes
        if issubclass(cls, Attack) and is_standard(cls) and cls.needs == "release"
    ]
    return {each.name: each for each in sorted(found, key=lambda m: str(m.plugin.measures))}


def declarations_of(attacks: Mapping[str, Method[Attack]]) -> dict[str, Declaration]:
    return {name: Declaration(**declaration(type(each.plugin))) for name, each in attacks.items()}


def plan_audit(parts: Split, images: Pool, steps: int, seed: int) -> tuple[Graph, dict[str, Task]]:
    """All tasks, and by name those whose results the verdict and the pages need."""
    graph, attacks, label = Graph(), audit_attacks(), "the synthetic images"
    plan = AttackPlan(graph, parts, steps, seed)
    pool = graph.data(f"read {label}", images)
    release = graph.data("all of them", torch.arange(len(images.pixels)))
    originals = graph.add(
        "plant",
        "choose images to copy",
        planted.choose_originals,
        seed,
        suspects=plan.suspects,
        member=plan.member,
    )
    copies = graph.add(
        "plant",
        "disguise planted copies",
        planted.plant_copies,
        seed,
        suspects=plan.suspects,
        originals=originals,
    )
    return graph, {
        "balance": plan.balance(),
        "planted": graph.add(
            "plant",
            "look for the planted copies",
            planted.find_planted,
            attack=attacks[standard_attacks(declarations_of(attacks))["L1"]],
            originals=originals,
            closeness=plan.closeness(copies),
            **plan.evidence_on(copies),
        ),
        "closeness": plan.closeness(pool),
        "copies": plan.duplicates(label, pool, release),
        **{name: plan.on_release(attack, label, pool, release) for name, attack in attacks.items()},
    }
