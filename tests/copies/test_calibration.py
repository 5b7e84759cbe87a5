import numpy as np
import pytest
import torch

from harness.copies.calibration import HIGHEST_SCORE, MARGIN, for_pieces, for_whole_images


def test_a_few_people_under_two_ids_hardly_move_the_threshold_for_pieces():
    def bar(scores, searched):
        return 1 - for_pieces(torch.from_numpy(1 - scores), searched)

    strangers = np.tanh(np.random.default_rng(0).normal(0.6, 0.1, 300))
    with_twins = np.concatenate([strangers[3:], [0.99] * 3])
    assert strangers.max() < bar(strangers, 500) < bar(strangers, 50_000) <= HIGHEST_SCORE
    assert bar(with_twins, 500) == pytest.approx(bar(strangers, 500), abs=0.02)


def test_the_many_slices_of_one_person_under_two_ids_count_as_one_patient():
    gaps, patients = torch.ones(200), torch.arange(200).clamp(max=100)
    gaps[patients == 100] = 0
    assert float(for_whole_images(gaps, patients)) == pytest.approx(MARGIN, abs=1e-5)
