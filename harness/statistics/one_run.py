"""A lower bound on patient-level epsilon from one run (Steinke, Nasr and Jagielski 2023).

Each suspect is a member by a fair coin of their own. Under (epsilon, delta)-differential privacy,
guesses of the coins are right hardly more often than under randomised response.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
from scipy import special

from .estimators import Floats, Labels, placements
from .permutation import LEVEL

GUESSED = (0.1, 0.25, 0.5)
"""The shares of suspects that are guessed at each end. Each is tested at a third of the level."""
USUAL_DELTA = 1e-5
MOST_EPSILON = 30


class Bound(NamedTuple):
    """With 95% confidence, the true epsilon at this delta is at least `epsilon`."""

    epsilon: float
    delta: float
    guesses: int
    correct: int


def audit_epsilon(
    evidence: Sequence[Floats], member: Labels, delta: float, canaries: Labels | None = None
) -> Bound:
    """`evidence` holds each attack's label-blind score for every suspect.

    A few exposed patients are lost among many safe ones, so any canaries are also guessed alone.
    The two tests then share the level.
    """
    groups = [np.ones_like(member, bool), *([] if canaries is None else [canaries])]
    return max(
        _guess(score, member[group], delta, LEVEL * share / len(groups))
        for group in groups
        for score, share in _scores([each[group] for each in evidence])
    )


def _scores(evidence: Sequence[Floats]) -> list[tuple[Floats, float]]:
    """The scores to guess by, each with its share of the level.

    The sum of the ranks finds what several weak attacks agree on. But attacks that fail drown one
    that succeeds, so half of the level goes to trying each alone.
    """
    if len(evidence) == 1:
        return [(evidence[0], 1)]
    ranks = np.sum([placements(each, each, np.ones(len(each))) for each in evidence], axis=0)
    return [(ranks, 0.5), *((each, 0.5 / len(evidence)) for each in evidence)]


def _guess(score: Floats, member: Labels, delta: float, level: float) -> Bound:
    ordered, bounds = member[score.argsort(kind="stable")], []
    for share in GUESSED:
        each_end = max(1, int(share * len(member)))
        correct = int((~ordered[:each_end]).sum() + ordered[-each_end:].sum())
        least = least_epsilon(len(member), 2 * each_end, correct, delta, level / len(GUESSED))
        bounds.append(Bound(least, delta, 2 * each_end, correct))
    return max(bounds)


def most_provable(suspects: int, delta: float) -> float:
    """The bound that one flawless attack would give. No larger claim can be refuted."""
    member = np.arange(suspects) >= suspects // 2
    return audit_epsilon([member.astype(float)], member, delta).epsilon


def least_epsilon(suspects: int, guesses: int, correct: int, delta: float, level: float) -> float:
    """The largest epsilon that `correct` right guesses refute at this level, or 0."""

    def excess(epsilon: float) -> float:
        return p_value(suspects, guesses, correct, epsilon, delta) - level

    return 0.0 if excess(0) >= 0 else float(scipy.optimize.brentq(excess, 0, MOST_EPSILON))


def p_value(suspects: int, guesses: int, correct: int, epsilon: float, delta: float) -> float:
    """P[W >= v] + 2 m delta max_i P[v - i <= W < v] / i, W being Binomial(r, 1 / (1 + e^-epsilon)).

    There are m suspects and r guesses, of which v are right.
    """
    fewer = np.arange(correct + 1)
    tails = scipy.stats.binom.sf(correct - fewer - 1, guesses, special.expit(epsilon))
    slope = np.max((tails[1:] - tails[0]) / fewer[1:], initial=0)
    return min(1.0, float(tails[0] + 2 * suspects * delta * slope))
