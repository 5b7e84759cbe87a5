"""Did a generator learn from patients whom it should not have seen?

A model that was trained on both sides of a pair treats members and controls alike, and so scores
0. It does not treat the controls and the reference patients alike.
"""

import numpy as np
import scipy

from .estimators import Floats, Labels


def against_reference(scores: Floats, unseen: Labels, reference: Floats) -> dict[str, float]:
    """2 AUC - 1 of some patients against the reference patients, and a one-sided p-value.

    The arguments are (folds, patients), and `unseen` says in which folds each patient counts. Each
    fold is tested, and so is each patient's mean over them, with Bonferroni's correction.
    """
    centre = reference.mean(1, keepdims=True)
    scores, reference = scores - centre, reference - centre
    pairs = [(own[kept], other) for own, kept, other in zip(scores, unseen, reference, strict=True)]
    pairs.append(((scores * unseen).sum(0) / unseen.sum(0), reference.mean(0)))
    tests = [scipy.stats.mannwhitneyu(*each, alternative="greater") for each in pairs]
    auc = float(tests[-1].statistic) / (scores.shape[1] * reference.shape[1])
    least = float(np.nan_to_num([each.pvalue for each in tests], nan=1).min())
    return {"estimate": 2 * auc - 1, "p_value": min(1.0, len(tests) * least)}
