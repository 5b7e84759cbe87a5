"""The strict score, which takes each leak from the strongest of a fixed list of attacks."""

import math
from collections.abc import Container, Mapping
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy import special

from ..measures.leaks import AttackResult
from ..statistics.estimators import TAIL, leak_range
from ..statistics.leak import POWER
from ..suites.validation import read_toml
from .model import LeakName

ATTACKS: dict[str, list[str]] = read_toml(Path(__file__).with_suffix(".toml"))
STRICT_SCORES: dict[str, tuple[LeakName, ...]] = {
    "pps_strict": ("L1", "L2", "L3", "L4"),
    "pps_strict_release": ("L1", "L2", "L3"),
}


def strict_attacks(score: str) -> list[str]:
    return [name for leak in STRICT_SCORES[score] for name in ATTACKS[leak]]


def lacking_attacks(score: str, present: Container[str], foreign: Container[str]) -> list[str]:
    """In words, those of a score's attacks that are absent, or whose name a user's plugin has."""
    return [
        f"the built-in {name}" if name in foreign else name
        for name in strict_attacks(score)
        if name in foreign or name not in present
    ]


def strongest(leak: LeakName, measured: Mapping[str, AttackResult]) -> AttackResult:
    return max((measured[name] for name in ATTACKS[leak]), key=lambda x: (x.leak, x.estimate))


def strict_scores(
    measured: Mapping[str, AttackResult], foreign: Container[str]
) -> tuple[dict[str, float | None], dict[str, str]]:
    """Both scores, and the cause of each that is None. A `foreign` attack stands in for none."""
    values: dict[str, float | None] = dict.fromkeys(STRICT_SCORES)
    causes = {}
    for score, leaks in STRICT_SCORES.items():
        if missing := lacking_attacks(score, measured, foreign):
            causes[score] = f"it needs {', '.join(missing)}"
        else:
            values[score] = 1 - fmean(strongest(leak, measured).leak for leak in leaks)
    return values, causes


def strict_range(
    leak: LeakName, measured: Mapping[str, AttackResult], groups: int
) -> tuple[float, float]:
    """The least and the most that the largest leak can be. Its attacks share the interval's 5%."""
    results = [measured[name] for name in ATTACKS[leak]]
    corrected, usual = special.stdtrit(groups - 1, [1 - TAIL / len(results), 1 - TAIL])
    ranges = []
    for each in results:
        ends = np.array([each.low, each.high])
        least, most = leak_range(*(each.estimate + (ends - each.estimate) * corrected / usual))
        ranges.append((min(least, each.leak), max(most, each.leak)))
    return max(least for least, _ in ranges), max(most for _, most in ranges)


def chance_cost(score: str, measured: Mapping[str, AttackResult]) -> float:
    """What a release that leaks nothing, and is measured as exactly as this one, loses by chance.

    For each leak it is the mean of max(0, X_1, X_2, ...), the X being independent normal errors.
    """
    costs = []
    for leak in STRICT_SCORES[score]:
        errors = np.array([measured[name].detectable / POWER for name in ATTACKS[leak]]) + 1e-9
        levels, step = np.linspace(0, 6 * errors.max(), 200, retstep=True)
        passed = 1 - special.ndtr((levels + step / 2)[:, None] / errors).prod(1)
        costs.append(math.fsum(passed * step))
    return fmean(costs)
