import numpy as np
import pytest
from medpy.metric import binary
from scipy import ndimage

from harness.toolkit import objects
from harness.utility.overlap import scores


def picture(*lines):
    return np.array([[int(each.replace(".", "0")) for each in line] for line in lines])


@pytest.mark.parametrize("seed", range(10))
def test_scores_equal_medpys(seed):
    truth, found = (
        ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, 40, 40)), (0.5, 2, 2))
        > 0.03
    )
    theirs = {
        "dice": binary.dc,
        "sensitivity": binary.sensitivity,
        "specificity": binary.specificity,
        "hd95": binary.hd95,
    }
    ours = scores(truth.astype(int), found)
    for name, function in theirs.items():
        assert ours[name] == pytest.approx(function(found, truth)), name


@pytest.mark.parametrize(
    ("truth", "found", "expected"),
    [
        ("11.22", "11.11", 1),
        ("11.22", ".....", 0),
        ("11.22", "11...", 2 / (2 + 2)),  # The missed object adds its area.
        ("11...", "11.11", 2 / (2 + 2)),  # So does the spurious one.
        ("1122.", "1111.", (2 + 2) / (4 + 4)),  # Two touching objects are found as one.
        ("1111111", "11.1111", 4 / (7 + 2)),  # The larger piece is the match.
        ("111.1..", ".1111..", (2 + 1) / (5 + 4)),  # One label in two pieces is two objects.
    ],
)
def test_aji_of_worked_examples(truth, found, expected):
    assert scores(picture(truth), picture(found) > 0)["aji"] == pytest.approx(expected)


def test_the_match_is_by_jaccard_index_and_not_by_overlap():
    truth = picture("11111.......", "............")
    found = picture("11.111111111", "...111111111") > 0
    assert scores(truth, found)["aji"] == pytest.approx(2 / (5 + 18))


def test_finding_nothing_costs_the_diagonal_and_nothing_to_find_has_only_a_specificity():
    truth = picture("1...", "....", "....")
    assert scores(truth, truth < 0)["hd95"] == 5
    assert scores(0 * truth, truth > 0) == {"specificity": 11 / 12}


def test_objects_are_numbered_without_gaps():
    assert objects(picture("7.7.93")).tolist() == [[2, 0, 3, 0, 4, 1]]
