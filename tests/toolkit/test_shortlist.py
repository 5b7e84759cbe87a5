import pytest
import torch
from torch.nn.functional import normalize

from harness.copies import lookup
from harness.toolkit import blur, nearest, nearly_nearest, shortlist


@pytest.fixture(autouse=True)
def every_bank_is_large(monkeypatch):
    monkeypatch.setattr(shortlist, "LARGE", 100)
    monkeypatch.setattr(lookup, "LARGE", 100)


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


BANK, QUERIES = blur(noise(2100, 1, 24, 24), 1.5).flatten(1).split(2000)


def test_the_neighbours_of_smooth_images_are_the_exact_ones():
    ours, exact = nearly_nearest(QUERIES, BANK, 3), nearest(QUERIES, BANK, 3)
    assert ours.indices.equal(exact.indices)
    assert torch.allclose(ours.distances, exact.distances)


def test_a_copy_is_found_even_if_no_principal_axis_shows_it():
    bank = torch.cat([BANK, noise(50, 576, seed=1)])
    found = nearly_nearest(bank[2000:], bank)
    assert found.indices[:, 0].tolist() == list(range(2000, 2050))
    assert not found.distances.any()


def test_one_patients_many_images_do_not_crowd_out_the_others():
    bank = torch.cat([QUERIES[:1] + 0.01 * noise(200, 576), BANK])
    patients = torch.cat([torch.zeros(200).long(), 1 + torch.arange(2000) // 4])
    own = torch.arange(100)
    for options in ({}, {"apart": (own, patients)}):
        ours = nearly_nearest(QUERIES, bank, 6, one_of_each=patients, **options)
        exact = nearest(QUERIES, bank, 6, one_of_each=patients, **options)
        assert all(len(set(row)) == 6 for row in patients[ours.indices].tolist())
        assert torch.allclose(ours.distances, exact.distances, rtol=0.03)
    assert (patients[ours.indices] != own[:, None]).all()


def test_lists_give_the_true_cosine_of_an_original_in_whichever_pose_it_comes():
    vectors, posed = normalize(noise(2000, 32)), normalize(noise(64, 8, 32, seed=1), dim=2)
    rows = torch.arange(64)
    posed[rows, rows % 8] = normalize(vectors[:64] + 0.05 * noise(64, 32, seed=2))
    found, exact = lookup.Lookup(vectors).similarities(posed), (posed @ vectors.T).amax(1)
    assert found.argmax(1).equal(rows)
    assert torch.allclose(found.diagonal(), exact.diagonal())
    assert (found <= exact + 1e-6).all() and (found == lookup.UNLIKE).any()
