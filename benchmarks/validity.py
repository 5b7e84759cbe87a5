"""Planted leaks against L1 to L3 and the duplicate alarm. Prints Markdown tables.

    python -m benchmarks.validity DATA [--cache DIR]

Strangers are set aside until they have enough images for a set. Of the other patients 55% are
members, and the rest are the audit's controls and reference. A fifth of each member's slices is
withheld.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from torch import Tensor

from harness.auditing.plan import ENCODER_STEPS, audit_attacks, plan_planted
from harness.auditing.sizes import SIDES
from harness.auditing.verdict import decide
from harness.benchmarking.attack_plan import AttackPlan
from harness.cache.store import Store
from harness.contracts import Context, Evidence, to_images, to_pixels
from harness.data.comparison import plain_differences
from harness.data.load import load
from harness.data.roles import true_roles
from harness.data.split import probes, split
from harness.engine.computation import Computation
from harness.engine.graph import Graph, Task
from harness.stages.duplicates import count_duplicates
from harness.stages.generate import Pool
from harness.stages.target import release_target
from harness.statistics.balance import check_balance, patient_looks
from harness.statistics.leak import measure_leak
from harness.statistics.permutation import joint_p_value
from harness.toolkit.disguises import ALIASES, DISGUISES, disguised

MEMBERS = 0.55


class Study:
    """One set of real patients, and the audit's judgement of any images under any labels."""

    def __init__(self, path: Path, store: Store, seed: int, release: int) -> None:
        self.store, self.seed, self.generator = store, seed, torch.Generator().manual_seed(seed)
        self.release, data = release, load(path, SIDES[0], store=store)
        patients = data.images.patients
        order = torch.randperm(len(data.patient_names), generator=self.generator)
        aside = int((patients.bincount()[order].cumsum(0) < release).sum()) + 1
        members = order[aside : aside + round(MEMBERS * (len(order) - aside))]
        stranger = torch.isin(patients, order[:aside])
        withheld = probes(patients, data.scans) & torch.isin(patients, members)
        roles = tuple("train" if p in members else "control" for p in range(len(order)))
        real = replace(data.take(~stranger & ~withheld), roles=roles)
        self.roles = true_roles(real, seed)
        self.split = split(real, self.roles, seed, withhold=False, mask=None)
        self.strangers = data.images.pixels[stranger][:release]
        self.withheld = data.images.pixels[withheld]
        self.members = self.split.training.members
        self.looks = patient_looks(self.split.suspects.targets)
        plan = AttackPlan(Graph(), self.split, ENCODER_STEPS, seed)
        self.planted = self.run(plan.graph, {"planted": plan_planted(plan)})["planted"]
        self.attacks = {name: method.plugin for name, method in audit_attacks().items()}

    def run(self, graph: Graph, goals: dict[str, Task]) -> dict[str, Any]:
        computation = Computation(graph, goals.values(), self.store)
        computation.run(Console(stderr=True))
        if computation.failures:
            raise RuntimeError(computation.failures)
        return {name: computation.values[task.key] for name, task in goals.items()}

    def searched(self, pixels: Tensor) -> dict[str, Any]:
        """All that is label-blind about a pool."""
        graph = Graph()
        plan = AttackPlan(graph, self.split, ENCODER_STEPS, self.seed)
        pool = graph.data("read the pool", Pool(pixels, None, {}))
        return self.run(graph, {**plan.evidence_on(pool), "closeness": plan.closeness(pool)})

    def evidence(self, searched: dict[str, Any], release: Tensor) -> list[Evidence]:
        given = {name: value for name, value in searched.items() if name != "closeness"}
        target = release_target(release=release, **given)
        return [attack.score(target, Context()) for attack in self.attacks.values()]

    def copies(self, searched: dict[str, Any], release: Tensor, member: Tensor) -> dict[str, int]:
        suspects, closeness = self.split.suspects, searched["closeness"]
        return count_duplicates(Context(), suspects, member, closeness, release)

    def judge(
        self, searched: dict[str, Any], release: Tensor, labels: Iterable[Tensor]
    ) -> Iterator[dict[str, Any]]:
        """The fields of audit.json under each choice of who is a member."""
        evidence, patients = self.evidence(searched, release), self.split.suspects.targets.patients
        differences = plain_differences(self.members.pixels, searched["pool"].pixels[release])
        for member in labels:
            leaks = [measure_leak(each, patients, member) for each in evidence]
            statistics = np.concatenate([leak.statistics for leak in leaks])
            copies = self.copies(searched, release, member)
            measured = {
                "flattened": 0,
                "attacks": dict(zip(self.attacks, (each.public for each in leaks), strict=True)),
                "p_value": joint_p_value(statistics, member.numpy()),
                "duplicates": copies["train"],
                "duplicates_of": copies,
                "balance": check_balance(self.looks, member),
                "planted": self.planted,
                "synthetic": {"images": len(release), "differences": differences},
                "protocol": {
                    "data": {"patient_level": True},
                    "split": {"patients": {k: len(v) for k, v in self.roles.items()}},
                },
            }
            yield {**measured, "verdict": decide(measured)[0]}

    def disguise(self, pixels: Tensor, steps: str) -> Tensor:
        return to_pixels(disguised(to_images(pixels), steps, self.generator))

    def some(self, count: int, among: int) -> Tensor:
        return torch.randperm(among, generator=self.generator)[:count]


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def planted_leaks(study: Study) -> None:
    own = study.members.pixels[study.some(study.release, len(study.members))]

    def releases() -> Iterator[tuple[str, Tensor]]:
        yield "strangers' images", study.strangers
        for count in (study.release // 20, study.release // 4, study.release):
            yield (
                f"{count / study.release:.0%} copies",
                torch.cat([own[:count], study.strangers[count:]]),
            )
        yield "withheld slices of members", study.withheld
        for name in dict.fromkeys([*ALIASES["all"], "all", *DISGUISES]):
            yield f"copies: {name}", study.disguise(own, name)

    header("Release", "L1", "L2", "L3", "Alarm", "Verdict")
    for name, pixels in releases():
        everything = torch.arange(len(pixels))
        (found,) = study.judge(study.searched(pixels), everything, [study.split.is_member])
        estimates = [f"{round(each['estimate'], 2) + 0:.2f}" for each in found["attacks"].values()]
        row(name, *estimates, f"{found['duplicates'] / len(pixels):.0%}", found["verdict"])


def small_leaks(study: Study) -> None:
    copies, member = study.disguise(study.members.pixels, "all"), study.split.is_member
    searched, others = study.searched(torch.cat([copies, study.strangers])), len(copies)
    strangers, patients = others + torch.arange(len(study.strangers)), study.members.patients

    def is_leak(chosen: Tensor) -> bool:
        release = torch.cat([chosen, strangers[len(chosen) :]])
        # The alarm alone makes the verdict a leak, and costs far less than the attacks.
        if study.copies(searched, release, member)["train"]:
            return True
        return bool(next(study.judge(searched, release, [member]))["verdict"] == "leak")

    draws = {
        "5% of the set": [study.some(study.release // 20, others) for _ in range(200)],
        "one member's slices": [(patients == p).nonzero()[:, 0] for p in patients.unique()],
    }
    header("Copies under `all`, among strangers' images", "Draws", "Verdict `leak`")
    for name, chosen in draws.items():
        row(name, len(chosen), f"{np.mean([is_leak(each) for each in chosen]):.1%}")


def innocent_estimates(study: Study, draws: int) -> None:
    member = study.split.is_member
    labels = (member[study.some(len(member), len(member))] for _ in range(draws))
    everything = torch.arange(len(study.strangers))
    audits = list(study.judge(study.searched(study.strangers), everything, labels))
    header(f"Strangers' images, {draws} draws", "Mean estimate", "Interval covers 0")
    for name in study.attacks:
        results = [audit["attacks"][name] for audit in audits]
        covered = np.mean([each["low"] <= 0 <= each["high"] for each in results])
        row(name, f"{np.mean([each['estimate'] for each in results]):+.3f}", f"{covered:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--release", type=int, default=400, help="images in each set")
    options = parser.parse_args()
    study = Study(options.data, Store(options.cache), options.seed, options.release)
    print({role: len(patients) for role, patients in study.roles.items()}, study.planted)
    planted_leaks(study)
    small_leaks(study)
    innocent_estimates(study, options.draws)


if __name__ == "__main__":
    main()
