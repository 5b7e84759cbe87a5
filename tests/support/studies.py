"""Simulated studies in folds, in which the truth is known."""

import numpy as np
import torch

from harness.contracts import ImageScores
from harness.statistics.leak import Scores, measure_leak
from harness.statistics.pooling import pool_leaks


def sides(rng, suspects, folds=4):
    """(folds, suspects): who is a member."""
    heads = rng.random((folds // 2, suspects)) < 0.5
    return np.stack([heads, ~heads], 1).reshape(folds, suspects)


def unequal_patients(rng, suspects):
    return np.repeat(np.arange(suspects), rng.integers(1, 8, suspects))


def innocent_scores(rng, patients, folds=4):
    """(folds, images). Patients differ in how they score, and in how much that varies."""
    count = patients.max() + 1
    usual, noise = 2 * rng.normal(size=count), np.exp(0.4 * rng.normal(size=count))
    of_patients = usual + noise * rng.normal(size=(folds, count))
    return of_patients[:, patients] + rng.normal(size=(folds, len(patients)))


def less_shadows(scores):
    pairs = scores.reshape(len(scores) // 2, 2, -1).mean(1)
    return scores - np.repeat((pairs.sum(0) - pairs) / (len(pairs) - 1), 2, 0)


def as_folds(scores, patients):
    return [Scores("images", each, patients, patients.max() + 1) for each in scores]


def pooled(scores, patients, members, canaries=None):
    """An attack's result, as it would stand in results.json."""
    owners = torch.from_numpy(patients)
    leaks = [
        measure_leak(ImageScores(each), owners, member)
        for each, member in zip(torch.from_numpy(scores), torch.from_numpy(members), strict=True)
    ]
    return pool_leaks(leaks, members, canaries).public
