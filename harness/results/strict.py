"""The strict score, which takes each leak from the strongest of a fixed list of attacks."""

import math
from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Self

import numpy as np
from scipy import special

from ..measures.leaks import AttackResult
from ..statistics.estimators import TAIL, leak_range
from ..statistics.leak import POWER
from ..suites.validation import read_toml
from .model import LeakName, Protocol, Row

VERSIONS = read_toml(Path(__file__).with_suffix(".toml"))
STRICT_SCORES: dict[str, tuple[LeakName, ...]] = {
    "pps_strict": ("L1", "L2", "L3", "L4"),
    "pps_strict_release": ("L1", "L2", "L3"),
}


@dataclass(frozen=True)
class Strict:
    """One version of the score. A `foreign` attack stands in for no built-in one of its name."""

    version: int = 1
    foreign: Container[str] = ()

    @classmethod
    def of(cls, protocol: Protocol) -> Self:
        return cls(protocol.strict or 1, protocol.foreign_attacks)

    @property
    def attacks(self) -> dict[LeakName, list[str]]:
        found: dict[LeakName, list[str]] = VERSIONS[str(self.version)]["attacks"]
        return found

    @property
    def names(self) -> list[str]:
        return [name for names in self.attacks.values() for name in names]

    def lacking(self, leaks: Iterable[LeakName], present: Container[str]) -> list[str]:
        """In words, the attacks without which these leaks cannot be scored."""
        needed = VERSIONS[str(self.version)].get("needed")
        choices: list[list[str]] = []
        for leak in leaks:
            choices += [needed[leak]] if needed else [[name] for name in self.attacks[leak]]
        return [
            " or ".join(f"the built-in {x}" if x in self.foreign else x for x in names)
            for names in choices
            if not any(x in present and x not in self.foreign for x in names)
        ]

    def counted(self, leak: LeakName, measured: Mapping[str, AttackResult]) -> list[str]:
        """The attacks that have a say in a leak."""
        names = [x for x in self.attacks[leak] if x in measured and x not in self.foreign]
        return [x for x in names if self.version == 1 or not measured[x].used_own_images]

    def results(self, score: str, row: Row) -> list[list[AttackResult]]:
        """Those that count, for each of a score's leaks that the data can show."""
        measured = row.measured
        return [
            [measured[x] for x in self.counted(leak, measured)] for leak in self.leaks(score, row)
        ]

    def leaks(self, score: str, row: Row) -> list[LeakName]:
        left_out = row.unmeasurable if self.version > 1 else ()
        return [leak for leak in STRICT_SCORES[score] if leak not in left_out]

    def scores(self, row: Row) -> tuple[dict[str, float | None], dict[str, str]]:
        """Both scores, and the cause of each that is None."""
        values: dict[str, float | None] = dict.fromkeys(STRICT_SCORES)
        causes = {}
        for score in STRICT_SCORES:
            leaks = self.leaks(score, row)
            failed = [x for leak in leaks for x in self.attacks[leak] if row.has_failed(x)]
            if missing := self.lacking(leaks, row.measured) or failed:
                causes[score] = f"it needs {', '.join(missing)}"
            elif all(results := self.results(score, row)):
                values[score] = 1 - fmean(strongest(each).leak for each in results)
        return values, causes


def strongest(results: Iterable[AttackResult]) -> AttackResult:
    return max(results, key=lambda each: (each.leak, each.estimate))


def strict_range(results: Collection[AttackResult], groups: int) -> tuple[float, float]:
    """The least and the most that the largest leak can be. Its attacks share the interval's 5%."""
    corrected, usual = special.stdtrit(groups - 1, [1 - TAIL / len(results), 1 - TAIL])
    ranges = []
    for each in results:
        ends = np.array([each.low, each.high])
        least, most = leak_range(*(each.estimate + (ends - each.estimate) * corrected / usual))
        ranges.append((min(least, each.leak), max(most, each.leak)))
    return max(least for least, _ in ranges), max(most for _, most in ranges)


def chance_cost(leaks: Iterable[Collection[AttackResult]]) -> float:
    """What a release that leaks nothing, and is measured as exactly as this one, loses by chance.

    For each leak it is the mean of max(0, X_1, X_2, ...), the X being independent normal errors.
    """
    costs = []
    for results in leaks:
        errors = np.array([each.detectable / POWER for each in results]) + 1e-9
        levels, step = np.linspace(0, 6 * errors.max(), 200, retstep=True)
        passed = 1 - special.ndtr((levels + step / 2)[:, None] / errors).prod(1)
        costs.append(math.fsum(passed * step))
    return fmean(costs)
