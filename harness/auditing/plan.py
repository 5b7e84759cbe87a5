"""The tasks of an audit."""

from typing import Any

import torch

from ..data.split import Split
from ..method import configure
from ..pipeline.attack_plan import AttackPlan
from ..pipeline.graph import Graph, Task
from ..pipeline.stages.generate import Pool
from ..registry import Registry
from ..scoring.composites import RELEASE_ATTACKS
from . import planted


def plan_audit(parts: Split, images: Pool, steps: int, seed: int) -> tuple[Graph, dict[str, Task]]:
    """All tasks, and by name those whose results the verdict and the pages need."""
    graph, registry, label = Graph(), Registry(), "the synthetic images"
    plan = AttackPlan(graph, parts, steps, seed)
    attacks: Any = {name: configure(registry.find("attack", name), {}) for name in RELEASE_ATTACKS}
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
            attack=attacks["nnd"],
            originals=originals,
            closeness=plan.closeness(copies),
            **plan.evidence_on(copies),
        ),
        "closeness": plan.closeness(pool),
        "copies": plan.duplicates(label, pool, release),
        **{name: plan.on_release(attack, label, pool, release) for name, attack in attacks.items()},
    }
