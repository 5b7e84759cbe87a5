"""What results hold of an entry's figures, in the form that a paired test takes."""

from collections.abc import Callable, Sequence

import numpy as np

from ..measures.leaks import AttackResult
from ..results.model import Fold
from ..results.scores import SCORES, standard_attacks
from ..results.strict import STRICT_SCORES, strongest
from ..statistics.jackknife import MOST_GROUPS
from ..statistics.paired import Replicates
from .entries import Entry
from .figures import Figure


def of_attack(entry: Entry, name: str) -> Replicates | None:
    figure = entry.attack(name)
    if figure is None or not entry.protocol.folds:
        return _unpaired(figure) if figure else None
    return mean([_of_result(each, entry.protocol.groups) for each in entry.results(name)])


def of_score(entry: Entry, name: str) -> Replicates | None:
    """A score varies as the estimates do from which it takes its leaks."""
    figure = entry.score(name)
    if figure is None or not entry.protocol.folds:
        return _unpaired(figure) if figure else None
    standard, parts = standard_attacks(entry.declarations), []
    for row in entry.rows:
        if name in STRICT_SCORES:
            results = [*map(strongest, entry.strict.results(name, row))]
        else:
            results = [row.measured[standard[leak]] for leak in SCORES[name][0]]
        for each in results:
            parts.append(_of_result(each, entry.protocol.groups, 1 if each.high < 0 else -1))
    return mean(parts)._replace(value=np.array(figure.value))


def fid_by_fold(entry: Entry, space: str) -> list[float] | None:
    return _by_fold(entry, lambda fold: getattr(fold.metrics.get(space), "fid", None))


def auc_by_fold(entry: Entry) -> list[float] | None:
    """Of the classifier that learns from the release."""
    return _by_fold(entry, lambda fold: getattr(fold.utility, "auc", None))


def _by_fold(entry: Entry, read: Callable[[Fold], float | None]) -> list[float] | None:
    """Each fold's mean over the seeds. None if any is missing, or there are no folds."""
    found = [[*map(read, row.folds)] for row in entry.rows]
    if not found[0] or any(None in each for each in found):
        return None
    return list(np.mean(np.array(found, float), 0))


def mean(parts: Sequence[Replicates]) -> Replicates:
    return Replicates(*(each.mean(0) for each in stacked(parts)))


def stacked(parts: Sequence[Replicates]) -> Replicates:
    return Replicates(*map(np.stack, zip(*parts, strict=True)))


def _of_result(result: AttackResult, groups: int, sign: int = 1) -> Replicates:
    folds = np.array([each.estimate for each in result.folds])
    error = 0.0 if result.left_out else _error(result.estimate, result.low, result.high)
    left_out = np.array(result.left_out or [0.0] * groups)
    return Replicates(np.array(result.estimate), sign * left_out, sign * folds, np.array(error))


def _unpaired(figure: Figure) -> Replicates:
    error = _error(figure.value, figure.low, figure.high)
    return Replicates(np.array(figure.value), np.zeros(MOST_GROUPS), np.zeros(1), np.array(error))


def _error(value: float, low: float, high: float) -> float:
    return max(value - low, high - value) / 1.96
