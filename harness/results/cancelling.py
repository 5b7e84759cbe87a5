"""Leaks that an average hides, because nearness to some members and distance from others cancel."""

from collections.abc import Sequence

from scipy import special

from ..measures.leaks import AttackResult, FoldEstimate
from ..statistics.leak import POWER

BY_CHANCE = 0.01
"""The share of honest rows in which the folds of any attack seem to cancel."""
NEARLY_TOTAL = 0.8
"""With very few suspects no fold's test can reach that level, and such a leak counts anyway."""
ROUNDING = 1e-9
"""Where all scores are equal, chance moves nothing. Rounding must not then pass for a leak."""


def cancels_within(result: AttackResult) -> bool:
    """Whether members' scores lie at both extremes."""
    hidden = result.spread is not None and abs(result.spread.estimate) > result.leak + 0.1
    return hidden and result.p_value <= 0.01 and result.low <= 0 <= result.high


def cancels_between_folds(results: Sequence[AttackResult]) -> bool:
    """Whether any attack finds a clear leak in one fold, and a clear inverted one in another."""
    return any(len(signs) == 2 for signs in _clear_signs(results))


def leaks_in_a_fold(results: Sequence[AttackResult]) -> bool:
    """Whether any one fold has a clear leak, which a mean over many can dilute."""
    return any(_clear_signs(results))


def _clear_signs(results: Sequence[AttackResult]) -> list[set[bool]]:
    """For each attack, the signs of those of its folds' estimates that are far beyond chance.

    The luck of the coins has opposite signs in a pair too, so the usual 5% would not do.
    """
    clear = -float(special.ndtri(BY_CHANCE / max(1, sum(len(each.folds) for each in results))))

    def is_clear(fold: FoldEstimate) -> bool:
        return abs(fold.estimate) > min(NEARLY_TOTAL, ROUNDING + clear * fold.detectable / POWER)

    return [{fold.estimate > 0 for fold in each.folds if is_clear(fold)} for each in results]
