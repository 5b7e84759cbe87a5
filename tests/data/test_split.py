from dataclasses import replace

import pytest
import torch

from harness import InputError
from harness.data.comparison import plain_differences
from harness.data.field_of_view import consensus_field_of_view
from harness.data.phantoms import phantoms
from harness.data.roles import draw_roles, true_roles
from harness.data.split import probes, split


def rows(images):
    return {bytes(each.numpy()) for each in images.pixels}


def test_whole_patients_go_to_four_roles_in_their_shares(drawn):
    roles = draw_roles(drawn(20, 4), 0)
    assert {role: len(each) for role, each in roles.items()} == {
        "train": 10,
        "dev": 2,
        "reference": 3,
        "control": 5,
    }
    assert sorted(p for each in roles.values() for p in each) == list(range(20))
    assert roles != draw_roles(drawn(20, 4), 1)


def test_no_generator_sees_a_probe_a_control_or_a_reference_image(drawn):
    parts = split(drawn(20, 4), draw_roles(drawn(20, 4), 0), 0)
    suspects, seen = parts.suspects, rows(parts.training.members) | rows(parts.training.dev)
    assert not seen & (rows(suspects.probes) | rows(parts.control) | rows(suspects.reference))
    labelled = suspects.targets.take(parts.is_member[suspects.targets.patients])
    assert rows(labelled) == rows(parts.training.members)
    assert len(suspects.probes) == 15
    assert not suspects.targets.sites.any()


def test_probes_are_another_scan_or_else_the_middle_fifth():
    patients = torch.tensor([0] * 10 + [1] * 4 + [2])
    scans = torch.tensor([0] * 10 + [0, 0, 0, 1] + [0])
    assert probes(patients, scans).nonzero().flatten().tolist() == [4, 5, 13]


def test_roles_that_a_manifest_leaves_out_come_from_its_train_patients(drawn):
    dataset = replace(drawn(20, 4), roles=("train",) * 15 + ("control",) * 5)
    roles = draw_roles(dataset, 0)
    assert roles["control"] == list(range(15, 20))
    assert max(roles["dev"] + roles["reference"]) < 15


def test_a_generator_trained_elsewhere_keeps_its_true_members(drawn):
    roles = true_roles(replace(drawn(20, 4), roles=("train",) * 11 + ("control",) * 9), 0)
    assert (roles["train"], roles["dev"], len(roles["reference"])) == (list(range(11)), [], 3)
    with pytest.raises(InputError, match="true members"):
        true_roles(drawn(20, 4), 0)


def test_the_field_of_view_leaves_out_corners_that_are_nearly_always_black():
    pixels = torch.full((20, 1, 8, 8), 100, dtype=torch.uint8)
    pixels[1:, :, 0, 0] = pixels[3:, :, 7, 7] = pixels[:, :, 4, 4] = 0
    assert (~consensus_field_of_view(pixels)).nonzero().tolist() == [[0, 0]]


def test_a_phantoms_next_slice_is_more_like_it_than_another_patients():
    images = phantoms(32, 6, 14).images
    slices = images.images.view(6, 14, -1)
    along, across = (slices.diff(dim=axis).norm(dim=2).mean() for axis in (1, 0))
    assert along < 0.7 * across
    assert images.masks.any()
    assert len(images.sites.unique()) == 4


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda x: 255 - x, "negatives"),
        (lambda x: x // 3, "range"),
        (lambda x: torch.cat([x, x // 2 + 60, x], 1), "colour"),
    ],
)
def test_sets_that_were_saved_differently_draw_a_warning(drawn, change, word):
    real, others = drawn(20, 4).images.pixels.chunk(2)
    assert plain_differences(real, others) == []
    assert word in " ".join(plain_differences(real, change(others)))
