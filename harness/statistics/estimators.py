"""The three estimators of a leak, each with a 95% interval that counts patients, never slices.

Each takes label-blind evidence and, for each patient, whether they are a member. On evidence that
is independent of the labels, each has mean 0.
"""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import scipy
from scipy import special

Floats = npt.NDArray[np.float64]
Ints = npt.NDArray[np.int64]
Labels = npt.NDArray[np.bool_]

TAIL = 0.025
PASS_RATE = 0.1
FALSE_RATES = 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5
"""At which a ROC curve is kept."""


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def copied_share(shares: Floats, member: Labels, released: int) -> Interval:
    """L1: n_T (mean c_p of members - mean c_p of controls), c_p being the share that copies p.

    The interval is the wider of Welch's and the pooled one. Both collapse when nothing is flagged,
    so it is never narrower than 3 / |G|, the bound on a share that was never seen.
    """
    a, b = shares[member], shares[~member]
    m, n = len(a), len(b)
    pooled = (m * a.var() + n * b.var()) / (m + n - 2) * (1 / m + 1 / n)
    half = max(_welch(a, b), float(special.stdtrit(m + n - 2, 1 - TAIL)) * math.sqrt(pooled))
    half, estimate = max(m * half, 3 / released), m * float(a.mean() - b.mean())
    return Interval(estimate, estimate - half, estimate + half)


def advantage(scores: Floats, patients: Ints, member: Labels) -> Interval:
    """L2 and L4: 2 AUC - 1 over slices, each weighted by 1 / its patient's count of slices.

    The interval is DeLong's on each patient's mean placement, through atanh.
    """
    weights, inside = slice_weights(patients), member[patients]
    placed = np.empty(len(scores))
    placed[inside] = placements(scores[inside], scores[~inside], weights[~inside])
    placed[~inside] = placements(scores[~inside], scores[inside], weights[inside])
    by_patient = np.bincount(patients, placed * weights).astype(float)
    a, b = by_patient[member], by_patient[~member]
    estimate = float(np.clip(2 * a.mean() - 1, -1, 1))
    perfect = _perfect(min(len(a), len(b)))
    if abs(estimate) > 1 - 1e-9:
        return Interval(1.0, perfect, 1.0) if estimate > 0 else Interval(-1.0, -1.0, -perfect)
    half = 2 * _welch(a, b)
    if half < 1e-9:
        half = _of_ranks(len(a), len(b))
    centre, half = math.atanh(estimate), half / (1 - estimate**2)
    return Interval(estimate, math.tanh(centre - half), math.tanh(centre + half))


def advantage_estimate(scores: Floats, patients: Ints, inside: Labels) -> float:
    """`advantage` without its interval. `inside` says of each score whether it is a member's."""
    weights = slice_weights(patients)
    placed = placements(scores[inside], scores[~inside], weights[~inside])
    return 2 * float(placed @ weights[inside] / weights[inside].sum()) - 1


def within_reach(interval: Interval, patients: int) -> Interval:
    """An interval for 2 AUC - 1 that ends at -1 and 1, and is no surer than a perfect result."""
    estimate, perfect = float(np.clip(interval.estimate, -1, 1)), _perfect(patients)
    low, high = interval.low, interval.high
    if high - low < 1e-9 and abs(estimate) < 1 - 1e-9:
        low, high = (estimate + sign * _of_ranks(patients, patients) for sign in (-1, 1))
    low, high = min(low, max(perfect, 0)), max(high, -max(perfect, 0))
    return Interval(estimate, max(-1.0, low), min(1.0, high))


def _of_ranks(members: int, controls: int) -> float:
    """The half-width that a rank test gives, to fall back on when every score is tied."""
    return 1.96 * math.sqrt((members + controls + 1) / (3 * members * controls))


def _perfect(pairs: int) -> float:
    """Any m pairs that share no patient all come out in order with probability AUC^m."""
    return float(2 * TAIL ** (1 / pairs) - 1)


def excess_passed(scores: Floats, member: Labels) -> Interval:
    """L3: (share of members above a bar - alpha) / (1 - alpha), the bar passing alpha of controls.

    The bar is the k-th highest of n controls, which a stranger passes with probability
    alpha = k / (n + 1). It is itself uncertain: the number of controls above the true quantile is
    binomial. The interval is that of the mixture, over that number, of the share's Jeffreys laws.
    """
    m, n = int(member.sum()), int((~member).sum())
    k, alpha = _bar(n)
    bars = np.arange(1, min(n, k + 10 * math.isqrt(k) + 10) + 1)
    passed = _passed(scores, member, bars)
    weights = special.softmax(
        special.xlogy(bars - 0.5, alpha)
        + special.xlog1py(n - bars + 0.5, -alpha)
        - special.gammaln(bars + 0.5)
        - special.gammaln(n - bars + 1.5)
    )

    def below(share: float, level: float) -> float:
        laws = special.betainc(passed + 0.5, m - passed + 0.5, share)
        return float(np.average(laws, weights=weights)) - level

    share = float(passed[k - 1]) / m
    low, high = (scipy.optimize.brentq(below, 0, 1, args=(level,)) for level in (TAIL, 1 - TAIL))
    shares = share, min(low, share), max(high, share)
    return Interval(*((each - alpha) / (1 - alpha) for each in shares))


def excess_estimate(scores: Floats, member: Labels) -> float:
    """`excess_passed` without its interval."""
    k, alpha = _bar(int((~member).sum()))
    return float((_passed(scores, member, np.array([k]))[0] / member.sum() - alpha) / (1 - alpha))


def _bar(controls: int) -> tuple[int, float]:
    k = max(1, round(PASS_RATE * (controls + 1)))
    return k, k / (controls + 1)


def _passed(scores: Floats, member: Labels, bars: Ints) -> Floats:
    """How many members pass the k-th highest control, for each k of `bars`."""
    members, controls = np.sort(scores[member]), np.sort(scores[~member])
    # Members that tie with controls share the places of those controls evenly.
    above = len(controls) - np.searchsorted(controls, members, "right")
    tied = len(controls) - np.searchsorted(controls, members, "left") - above
    return np.array([np.clip((bar - above) / (tied + 1), 0, 1).sum() for bar in bars])


def leak_of(estimate: float, high: float) -> float:
    """From 0 to 1. Holes where the members should be give them away as surely as copies do."""
    return _clipped(abs(estimate) if high < 0 else estimate)


def leak_range(low: float, high: float) -> tuple[float, float]:
    """The least and the most leak that an interval allows."""
    return (_clipped(-high), _clipped(-low)) if high < 0 else (_clipped(low), _clipped(high))


def true_positive_rate(scores: Floats, patients: Ints, member: Labels, false_rate: float) -> float:
    """The weighted share of members' slices above all but `false_rate` of the controls'."""
    weights, inside = slice_weights(patients), member[patients]
    placed = placements(scores[inside], scores[~inside], weights[~inside])
    return float(np.average(placed >= 1 - false_rate, weights=weights[inside]))


def roc_curve(scores: Floats, patients: Ints, member: Labels, controls: int) -> list[list[float]]:
    """Pairs of a false and a true positive rate, as far down as so many controls' scores reach."""
    rates = (rate for rate in FALSE_RATES if controls >= 1 / rate)
    return [[rate, true_positive_rate(scores, patients, member, rate)] for rate in rates]


def slice_weights(patients: Ints) -> Floats:
    """Weights under which each patient counts as 1."""
    return 1 / np.bincount(patients)[patients]


def placements(scores: Floats, others: Floats, weights: Floats) -> Floats:
    """The weighted share of `others` under each score, with ties counting half."""
    order = np.argsort(others)
    under = np.concatenate([[0], np.cumsum(weights[order])]) / weights.sum()
    left, right = (np.searchsorted(others[order], scores, side) for side in ("left", "right"))
    return np.asarray((under[left] + under[right]) / 2)


def _clipped(value: float) -> float:
    return float(min(1, max(0, value)))


def _welch(a: Floats, b: Floats) -> float:
    """The half-width of Welch's interval for a sum or difference of two means."""
    va, vb = a.var(ddof=1) / len(a), b.var(ddof=1) / len(b)
    if va + vb < 1e-30:
        return 0.0
    freedom = (va + vb) ** 2 / (va**2 / (len(a) - 1) + vb**2 / (len(b) - 1))
    return float(special.stdtrit(freedom, 1 - TAIL) * math.sqrt(va + vb))
