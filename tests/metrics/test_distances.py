from dataclasses import asdict

import numpy as np
import prdc as their_prdc
import pytest
import torch
from scipy.spatial.distance import cdist, pdist
from torch_fidelity.metric_fid import fid_features_to_statistics, fid_statistics_to_metric

import harness
from harness import InputError
from harness.metrics import frechet_distance, mmd2, prdc
from harness.toolkit import neighbours
from harness.toolkit.neighbours import nearest, nearest_others


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_fid_equals_torch_fidelitys(kind):
    a, b = normal(0, 400, 64) @ normal(1, 64, 64), normal(2, 300, 64) * 7 + 0.3
    statistics = [fid_features_to_statistics(torch.tensor(each)) for each in (a, b)]
    theirs = fid_statistics_to_metric(*statistics, verbose=False)["frechet_inception_distance"]
    assert harness.metrics.frechet_distance(a.astype(kind), torch.tensor(b)) == pytest.approx(
        theirs, rel=1e-4
    )


def test_fid_is_sound_with_fewer_vectors_than_dimensions():
    a = normal(0, 50, 512).astype(np.float32)
    assert 0 <= frechet_distance(a, a) < 1e-6
    assert frechet_distance(a, a + 1) == pytest.approx(512)
    repeated = np.tile(a[0], (50, 1))
    expected = ((a[0] - a.mean(0)) ** 2).sum() + a.var(0, ddof=1).sum()
    assert frechet_distance(repeated, a) == pytest.approx(expected, rel=1e-5)


def test_mmd_is_the_signed_unbiased_estimate():
    values = []
    for seed in range(6):
        a, b = normal(seed, 2, 6, 3)
        within = sum(np.exp(-pdist(each, "sqeuclidean") / 8).mean() for each in (a, b))
        values.append(mmd2(a, b, bandwidth=2))
        assert values[-1] == pytest.approx(
            within - 2 * np.exp(-cdist(a, b, "sqeuclidean") / 8).mean()
        )
    assert min(values) < 0 < max(values)


def test_prdc_equals_the_authors_package():
    real, fake = normal(0, 500, 24).astype(np.float32), normal(1, 400, 24).astype(np.float32) * 1.1
    assert asdict(prdc(real, fake)) == pytest.approx(
        their_prdc.compute_prdc(real, fake, 5), rel=1e-4
    )


def test_prdc_balls_are_open_so_identical_rows_score_0():
    assert set(asdict(prdc(np.ones((9, 4)), np.ones((9, 4)))).values()) == {0}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mmd2(normal(0, 1, 3), normal(1, 6, 3)), "at least 2"),
        (lambda: prdc(normal(0, 6, 3), normal(1, 6, 3), k=5), "at least 7"),
        (lambda: frechet_distance(normal(0, 6, 3), normal(1, 6, 4)), "3 and of 4"),
        (lambda: frechet_distance(normal(0, 6, 3) * np.nan, normal(1, 6, 3)), "NaN"),
    ],
)
def test_unusable_vectors_are_refused_with_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_copy_among_wide_float32_vectors_is_at_exactly_0():
    bank = torch.tensor(normal(0, 300, 2048) * 10 + 50, dtype=torch.float32)
    bank[7] = bank[200]
    found = nearest_others(bank)
    assert (found.distances[:, 0] == 0).nonzero().flatten().tolist() == [7, 200]
    assert found.indices[[7, 200], 0].tolist() == [200, 7]


def test_the_blocked_search_equals_a_full_one(monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK", 1)
    monkeypatch.setattr(neighbours, "LEAST_ROWS", 64)
    queries, bank, groups = normal(0, 150, 5), normal(1, 60, 5), torch.arange(60) // 6
    own = torch.arange(150) % 10
    full = cdist(queries, bank).reshape(150, 10, 6).min(2)
    full[np.arange(150), own] = np.inf
    found = nearest(
        torch.tensor(queries), torch.tensor(bank), 3, apart=(own, groups), one_of_each=groups
    )
    assert found.distances.numpy() == pytest.approx(np.sort(full)[:, :3])


@pytest.mark.parametrize(("count", "k"), [(500, 5), (193, 1), (4, 5)])
def test_the_search_within_a_set_equals_a_full_one(count, k):
    points = normal(0, count, 5)
    full = np.pad(cdist(points, points), ((0, 0), (0, k)), constant_values=np.inf)
    np.fill_diagonal(full, np.inf)
    distances, indices = (each.numpy() for each in nearest_others(torch.tensor(points), k))
    assert distances == pytest.approx(np.sort(full)[:, :k])
    assert (indices == full.argsort()[:, :k])[np.isfinite(distances)].all()


def test_the_median_distance_leaves_out_repeats():
    points = np.repeat(normal(0, 6, 300) + 100, [30, 1, 1, 1, 1, 1], axis=0)
    apart = pdist(points)
    expected = np.quantile(apart[apart > 0], 0.5, method="lower")
    assert neighbours.median_distance(torch.tensor(points)) == pytest.approx(expected)
    assert neighbours.median_distance(torch.tensor(points[:30])) == 1


def test_fid_is_sound_with_constant_dimensions_and_with_a_side_that_was_fitted_before():
    a, b = normal(0, 600, 300) * (np.arange(300) % 2), normal(1, 500, 300)
    f, g = ((each - each.mean(0)) / np.sqrt(len(each) - 1) for each in (a, b))
    expected = ((a.mean(0) - b.mean(0)) ** 2).sum() + (f**2).sum() + (g**2).sum()
    expected -= 2 * np.linalg.norm(f @ g.T, "nuc")
    assert frechet_distance(a, b) == pytest.approx(expected, rel=1e-5)
    assert frechet_distance(a, harness.metrics.fit_gaussian(b)) == frechet_distance(a, b)
    assert frechet_distance(np.ones((9, 2)), np.zeros((9, 2))) == pytest.approx(2)
