"""Planted leaks against L1 to L3 and the duplicate alarm. Prints Markdown tables.

    python -m benchmarks.validity DATA

Strangers are set aside until they have enough images for a set. Of the other patients 55% are
members, and the rest are the audit's controls and reference. A fifth of each member's slices is
withheld.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from harness.auditing.planted import plan_planted
from harness.auditing.sizes import SIDES
from harness.contracts import Context, to_images, to_pixels
from harness.copies.search import SearchMethod
from harness.copies.target import release_target
from harness.data.comparison import plain_differences
from harness.data.load import load
from harness.data.roles import true_roles
from harness.data.split import probes, split
from harness.engine.memory import InMemory
from harness.measures.cohort import Cohort
from harness.measures.copies import Copies, count_copies
from harness.measures.leaks import AttackResult, p_value_of
from harness.release.pool import Release
from harness.results.first_release import DECLARATIONS
from harness.results.risk import RiskEvidence, assess
from harness.statistics.balance import check_balance, patient_looks
from harness.statistics.leak import measure_leak
from harness.suites.single_model import single_model_attacks
from harness.toolkit.disguises import ALIASES, DISGUISES, disguised

MEMBERS = 0.55


class Study:
    """One set of real patients, and the audit's judgement of any images under any labels."""

    def __init__(self, path: Path, seed: int, release: int) -> None:
        self.generator = torch.Generator().manual_seed(seed)
        self.release, data = release, load(path, SIDES[0])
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
        self.cohort, self.memory = Cohort(self.split, SearchMethod(), seed), InMemory()
        self.planted = self.memory.result(plan_planted(self.cohort))
        self.attacks = {x.name: x.plugin for x in single_model_attacks() if x.name in DECLARATIONS}

    def searched(self, pixels: Tensor) -> tuple:
        """All that is label-blind about a pool."""
        return self.memory.resolved(self.cohort.search.of(Release.of(pixels)))

    def copies(self, searched: tuple, picks: Tensor, member: Tensor) -> list[Copies]:
        """The whole ones, and the partial ones."""
        roles = Cohort(replace(self.split, is_member=member)).roles.arguments["value"]
        whole, partial, _ = searched
        counted = (count_copies(Context(), roles, picks, *x) for x in ([whole], [partial, whole]))
        return [Copies(**each) for each in counted]

    def judge(
        self, searched: tuple, picks: Tensor, labels: Iterable[Tensor]
    ) -> Iterator[RiskEvidence]:
        """What is known of the release under each choice of who is a member."""
        target = release_target(searched.shown._replace(picks=picks))
        scores = {name: attack.score(target, Context()) for name, attack in self.attacks.items()}
        differences = plain_differences(self.members.pixels, searched.shown.pool.pixels[picks])
        for member in labels:
            patients = self.split.suspects.targets.patients
            leaks = {name: measure_leak(each, patients, member) for name, each in scores.items()}
            copies, pieces = self.copies(searched, picks, member)
            cohort = Cohort(replace(self.split, is_member=member))
            yield RiskEvidence(
                released=len(picks),
                copies=copies,
                pieces=pieces,
                attacks={name: AttackResult(**leak.public) for name, leak in leaks.items()},
                declarations=DECLARATIONS,
                p_value=p_value_of(list(leaks.values()), [cohort]),
                members=len(self.roles["train"]),
                controls=len(self.roles["control"]),
                patient_level=True,
                comparable=not check_balance(self.looks, member)["differ"],
                differences=differences,
                missed_planted_copies=not self.planted["detected"],
            )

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

    header("Release", "L1", "L2", "L3", "Near-copies", "Other pieces", "Verdict")
    for name, pixels in releases():
        everything = torch.arange(len(pixels))
        (found,) = study.judge(study.searched(pixels), everything, [study.split.is_member])
        estimates = [f"{round(each.estimate, 2) + 0:.2f}" for each in found.attacks.values()]
        shares = (f"{each.train / len(pixels):.0%}" for each in (found.copies, found.pieces))
        row(name, *estimates, *shares, assess(found).verdict)


def small_leaks(study: Study) -> None:
    copies, member = study.disguise(study.members.pixels, "all"), study.split.is_member
    searched, others = study.searched(torch.cat([copies, study.strangers])), len(copies)
    strangers, patients = others + torch.arange(len(study.strangers)), study.members.patients

    def is_leak(chosen: Tensor) -> bool:
        release = torch.cat([chosen, strangers[len(chosen) :]])
        # The alarm alone makes the verdict a leak, and costs far less than the attacks.
        if any(each.train for each in study.copies(searched, release, member)):
            return True
        return assess(next(study.judge(searched, release, [member]))).verdict == "leak"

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
        results = [audit.attacks[name] for audit in audits]
        covered = np.mean([each.low <= 0 <= each.high for each in results])
        row(name, f"{np.mean([each.estimate for each in results]):+.3f}", f"{covered:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--release", type=int, default=400, help="images in each set")
    options = parser.parse_args()
    study = Study(options.data, options.seed, options.release)
    print({role: len(patients) for role, patients in study.roles.items()}, study.planted)
    planted_leaks(study)
    small_leaks(study)
    innocent_estimates(study, options.draws)


if __name__ == "__main__":
    main()
