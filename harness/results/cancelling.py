"""Leaks that an average hides, because nearness to some members and distance from others cancel."""

from collections.abc import Sequence

from scipy import special

from ..scoring.leak import POWER
from .model import AttackResult

BY_CHANCE = 0.01
"""The share of honest rows in which the folds of any attack seem to cancel."""
NEARLY_TOTAL = 0.8
"""With very few suspects no fold's test can reach that level, and such a leak counts anyway."""


def cancels_within(result: AttackResult) -> bool:
    """Whether members' scores lie at both extremes."""
    hidden = result.spread is not None and abs(result.spread.estimate) > result.leak + 0.1
    return hidden and result.p_value <= 0.01 and result.low <= 0 <= result.high


def cancels_between_folds(results: Sequence[AttackResult]) -> bool:
    """Whether any attack finds a clear leak in one fold, and a clear inverted one in another.

    The luck of the coins has opposite signs in a pair too, so each must be far beyond chance.
    """
    tests = sum(len(each.folds) for each in results)
    clear = -float(special.ndtri(BY_CHANCE / max(1, tests)))

    def signs(result: AttackResult) -> set[bool]:
        bars = ((x.estimate, min(NEARLY_TOTAL, clear * x.detectable / POWER)) for x in result.folds)
        return {estimate > 0 for estimate, bar in bars if abs(estimate) > bar}

    return any(len(signs(each)) == 2 for each in results)
