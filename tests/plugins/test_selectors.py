from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist, pdist
from scipy.stats import chisquare, rankdata

import harness
from harness import InputError
from harness.contracts import Candidates, Context

SELECTORS = ["random", "greedy", "dpp", "wdpp", "kt", "skt"]


def pool(count=400, width=8, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(count, width)) + 3 * rng.integers(2, size=(count, 1))
    return points, np.linalg.norm(points - points[0], axis=1) + rng.normal(size=count)


def kernel(points):
    width = 0.5 * np.quantile(pdist(points), 0.5, method="lower")
    return np.exp(-cdist(points, points, "sqeuclidean") / (2 * width**2))


@pytest.mark.parametrize("name", SELECTORS)
@pytest.mark.parametrize("size", [1, 17, 59, 60])
def test_any_size_gives_distinct_indices_and_the_same_for_a_seed(name, size):
    points, scores = pool(60)
    picks = harness.select(name, points, size, scores, seed=3)
    assert len(picks) == len(set(picks) & set(range(60))) == size
    assert np.array_equal(picks, harness.select(name, torch.tensor(points), size, scores, seed=3))


@pytest.mark.parametrize(
    ("name", "options"), [*((name, {}) for name in SELECTORS), ("dpp", {"exact": True})]
)
def test_a_kernel_of_low_rank_still_gives_enough_picks(name, options):
    unit = torch.nn.functional.normalize(torch.tensor(pool(800, 16)[0]))
    assert len(set(harness.select(name, unit, 200, **options))) == 200
    assert len(set(harness.select(name, np.ones((30, 4)), 20, **options))) == 20


@pytest.mark.parametrize("name", ["kt", "skt"])
@pytest.mark.parametrize("size", [64, 50])
def test_thinning_points_sorted_by_cluster_keeps_both(name, size):
    points = np.random.default_rng(0).normal(size=(256, 2)) + 10 * (np.arange(256)[:, None] >= 128)
    picks = harness.select(name, points, size)
    assert len(set(picks)) == size
    assert 0.3 < (picks >= 128).mean() < 0.7


def test_greedy_takes_the_safest():
    points, scores = pool(50)
    assert set(harness.select("greedy", points, 5, scores)) == set(scores.argsort()[-5:])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dpp", "wdpp"])
def test_the_exact_dpp_draws_each_set_in_proportion_to_its_determinant(plugin, name):
    points, scores = pool(6, 2)
    quality = rankdata(scores) / 6 if name == "wdpp" else np.ones(6)
    matrix, sets = kernel(points) * np.outer(quality, quality), list(combinations(range(6), 3))
    odds = np.array([np.linalg.det(matrix[np.ix_(each, each)]) for each in sets])
    selector, candidates = (
        plugin("selector", name, exact=True),
        Candidates(torch.tensor(scores), torch.tensor(points)),
    )
    counts = Counter(
        tuple(sorted(selector.select(candidates, 3, Context(seed)).tolist()))
        for seed in range(2000)
    )
    assert chisquare([counts[each] for each in sets], 2000 * odds / odds.sum()).pvalue > 0.001


def beats(name, rival, cost, size=100):
    points, scores = pool()
    ours, theirs = (
        [cost(harness.select(each, points, size, scores, seed)) for seed in range(4)]
        for each in (name, rival)
    )
    return max(ours) < min(theirs)


def test_kt_beats_random_on_mmd():
    matrix = kernel(pool()[0])
    assert beats(
        "kt", "random", lambda picks: matrix[np.ix_(picks, picks)].mean() - 2 * matrix[picks].mean()
    )


def test_dpp_beats_random_on_log_determinant():
    matrix = kernel(pool()[0])
    assert beats("dpp", "random", lambda picks: -np.linalg.slogdet(matrix[np.ix_(picks, picks)])[1])


def test_wdpp_picks_safer_images_than_dpp():
    assert beats("wdpp", "dpp", lambda picks: -pool()[1][picks].mean())


def test_skt_beats_greedy_and_random_on_stein_discrepancy_and_is_not_greedy(plugin):
    points, scores = pool()
    candidates = Candidates(torch.tensor(scores), torch.tensor(points))
    x, s = plugin("selector", "skt").target(candidates, Context())
    width = torch.pdist(x).median()

    def base(a, b):
        return (1 + (a - b).square().sum() / width**2) ** -0.5

    def stein(a, sa, b, sb):
        da, db = torch.func.grad(base, (0, 1))(a, b)
        mixed = torch.func.jacrev(torch.func.grad(base, 0), 1)(a, b).trace()
        return mixed + sa @ db + sb @ da + base(a, b) * (sa @ sb)

    matrix = torch.vmap(torch.vmap(stein, (None, None, 0, 0)), (0, 0, None, None))(
        x, s, x, s
    ).numpy()
    for rival in ("greedy", "random"):
        assert beats("skt", rival, lambda picks: matrix[np.ix_(picks, picks)].mean())
    picks = [set(harness.select(name, points, 100, scores)) for name in ("skt", "greedy")]
    assert len(picks[0] & picks[1]) < 70


@pytest.mark.parametrize(
    ("name", "size", "options", "message"),
    [
        ("dp", 5, {}, "Did you mean 'dpp'"),
        ("dpp", 61, {}, "from 0 to 60"),
        ("dpp", 5, {"exakt": True}, "Did you mean 'exact'"),
        ("greedy", 5, {"scores": [1.0]}, "60 finite numbers"),
    ],
)
def test_a_bad_call_is_refused(name, size, options, message):
    with pytest.raises(InputError, match=message):
        harness.select(name, pool(60)[0], size, **options)


@pytest.mark.parametrize("name", ["kt", "skt"])
def test_a_pool_too_large_to_store_is_thinned_to_the_same_picks(name, monkeypatch):
    points, scores = pool(600)
    stored = harness.select(name, points, 140, scores)
    monkeypatch.setattr("harness_plugins.selectors._kernels.MOST_STORED", 0)
    assert np.array_equal(harness.select(name, points, 140, scores), stored)
