"""How much noise keeps a private training to its epsilon, by Opacus's accountants.

The Rényi accountant is quick, and finds noise that is enough. That of privacy loss random variables
(PRV: Gopi et al. 2021, arXiv 2106.02848) is slow and tight, and finds how much of it can be spared.
"""

import math
import warnings
from contextlib import suppress
from functools import cache
from typing import NamedTuple

MULTIPLIERS, TOLERANCE = (0.01, 1e4), 1e-3
LEAST_SHARE, HALVINGS = 0.84, 8
"""Of the Rényi accountant's noise. The search ends within 0.1% of the least that will do."""
LARGEST_TIGHTENED = 20
"""Beyond this epsilon, the PRV accountant needs a very large grid."""

Steps = tuple[float, float, int]
"""A run of steps: its noise multiplier, the rate at which patients take part, and its length."""


class NoiseMultipliers(NamedTuple):
    """The multipliers of one noisy sum and of each step after it, and what they spend together."""

    of_statistics: float
    of_steps: float
    epsilon: float


@cache
def calibrate(epsilon: float, delta: float, rate: float, updates: int) -> tuple[float, float]:
    """The noise multiplier of each step, and the epsilon that the steps spend."""
    multiplier = _enough(epsilon, delta, rate, updates)
    share, spent = _tightened(epsilon, delta, (multiplier, rate, updates))
    return share * multiplier, spent


@cache
def calibrate_both(
    epsilon: float, delta: float, share: float, rate: float, updates: int
) -> NoiseMultipliers:
    """The sum gets a `share` of the 1 / multiplier² that it could have had alone."""
    first = _enough(epsilon, delta, 1.0, 1) / math.sqrt(share)
    later = _enough(epsilon, delta, rate, updates, (first, 1.0, 1))
    kept, spent = _tightened(epsilon, delta, (first, 1.0, 1), (later, rate, updates))
    return NoiseMultipliers(kept * first, kept * later, spent)


def _enough(epsilon: float, delta: float, rate: float, updates: int, *before: Steps) -> float:
    """The multiplier by the Rényi accountant. It raises ValueError if there is none."""
    from scipy.optimize import brentq

    def excess(logarithm: float) -> float:
        return _spent("rdp", delta, [*before, (math.exp(logarithm), rate, updates)]) - epsilon

    least, most = map(math.log, MULTIPLIERS)
    if excess(least) <= 0:
        return MULTIPLIERS[0]
    return math.exp(brentq(excess, least, most, xtol=TOLERANCE / 2) + TOLERANCE)


def _tightened(epsilon: float, delta: float, *history: Steps) -> tuple[float, float]:
    """The least share of this noise that was shown to keep to `epsilon`, and what it spends."""
    low, high, spent = LEAST_SHARE, 1.0, _spent("rdp", delta, list(history))
    # The PRV accountant refuses a delta that is lost in its rounding. The full noise then stays.
    with suppress(ValueError, RuntimeError):
        for _ in range(HALVINGS if epsilon <= LARGEST_TIGHTENED else 0):
            share = (low + high) / 2
            less = [(share * multiplier, rate, length) for multiplier, rate, length in history]
            if (bound := _spent("prv", delta, less, eps_error=epsilon / 200)) <= epsilon:
                high, spent = share, bound
            else:
                low = share
    return high, spent


def _spent(mechanism: str, delta: float, history: list[Steps], **precision: float) -> float:
    """An upper bound on epsilon."""
    from opacus.accountants import create_accountant

    accountant = create_accountant(mechanism)
    accountant.history = history
    # It warns when another order would give a tighter bound. The bound holds all the same.
    with warnings.catch_warnings(action="ignore"):
        return float(accountant.get_epsilon(delta, **precision))
