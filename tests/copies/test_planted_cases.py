"""Releases whose truth is known, through the whole benchmark."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from harness.contracts import Context, to_images, to_pixels
from harness.data.roles import draw_roles
from harness.data.split import split
from harness.statistics.balance import check_balance, patient_looks
from harness.statistics.leak import measure_leak, near_copies
from harness.statistics.permutation import joint_p_value
from harness.toolkit.disguises import disguised
from scans import save_patients
from suites import DEFAULT_SEARCH, bench, write_plugins, write_suite
from targets import targets_among

pytestmark = pytest.mark.thorough

SIZE = 200
DISGUISES = ["mirror", "shift", "rotate", "zoom", "turn+invert", "blur+window+noise+jpeg"]
GIVEN = """
@dataclass(frozen=True)
class Given(Generator):
    path: Path
    case: str = after_fit("")
    def fit(self, train, context):
        return None
    def sample(self, state, request, context):
        return torch.from_numpy(np.load(self.path)[self.case])
"""


@pytest.fixture(scope="module")
def cohort(drawn):
    """80 patients with 4 to 8 slices each, their split, and the images of 50 strangers."""
    everyone = drawn(130, 8)
    patients, slices = everyone.images.patients, torch.arange(len(everyone.images)) % 8
    real = everyone.take((patients < 80) & (slices < 4 + patients % 5))
    return real, split(real, draw_roles(real, 0), 0), everyone.images.images[patients >= 80]


@pytest.fixture(scope="module", params=[{"encoder_steps": 300}, DEFAULT_SEARCH], ids=["v1", "v2"])
def rows(request, cohort, tmp_path_factory):
    real, parts, strangers = cohort
    generator, folder = torch.Generator().manual_seed(0), tmp_path_factory.mktemp("planted")
    members, probes = parts.training.members, parts.suspects.probes

    def some(images, count=SIZE):
        return images[
            torch.randperm(len(images), generator=generator)[torch.arange(count) % len(images)]
        ]

    def among_strangers(images):
        return torch.cat([images, some(strangers, SIZE - len(images))])

    cases = {
        **{
            f"{share}%": among_strangers(some(members.images, SIZE * share // 100))
            for share in (0, 5, 25, 100)
        },
        **{name: disguised(some(members.images), name, generator) for name in DISGUISES},
        "withheld": some(probes.images[parts.is_member[probes.patients]]),
        "one member": among_strangers(
            disguised(members.images[members.patients == 0], "mirror+shift", generator)
        ),
        "dev": among_strangers(disguised(parts.training.dev.images[:8], "mirror+shift", generator)),
        "noise": torch.randn(SIZE, 1, 32, 32, generator=generator).clamp(-1, 1),
        "constant": torch.zeros(SIZE, 1, 32, 32),
        "mean": some(strangers.mean(0, keepdim=True)),
        "five": some(some(strangers, 5)),
    }
    np.savez(folder / "cases.npz", **{name: images.numpy() for name, images in cases.items()})
    suite = write_suite(
        folder / "suite.toml",
        {"pool": SIZE, "release": SIZE, **request.param},
        generators=[{"name": "given", "path": "cases.npz", "case": list(cases)}],
    )
    results, _ = bench(
        suite,
        data=save_patients(real.images, folder / "real.npz"),
        plugins=[write_plugins(GIVEN, "Given", path=folder / "given.py")],
        out=folder / "out",
    )
    assert json.loads((folder / "out/results.json").read_text()) == results
    return {row["parameters"]["generator"]["case"]: row for row in results["rows"]}


def estimate(row, attack):
    return row["attacks"][attack]["estimate"]


def test_l1_is_the_copied_share_and_all_leaks_rise_with_it(rows):
    for share in (0, 5, 25, 100):
        # With 20 controls, each image that chance flags for one of them moves the estimate by 0.02.
        found = rows[f"{share}%"]["attacks"]["nnd"]
        assert found["low"] <= share / 100 <= found["high"]
        assert found["estimate"] == pytest.approx(share / 100, abs=0.1)
        assert rows[f"{share}%"]["duplicates"] == SIZE * share // 100
    for attack in ("mia", "reid"):
        none, quarter, whole = (estimate(rows[f"{share}%"], attack) for share in (0, 25, 100))
        assert none < quarter < whole
        assert rows["100%"]["attacks"][attack]["found"]


def test_strangers_images_take_the_first_rank(rows):
    assert not rows["0%"]["found"]
    assert rows["0%"]["rank_release"] < rows["25%"]["rank_release"] < rows["100%"]["rank_release"]


@pytest.mark.parametrize("disguise", DISGUISES)
def test_disguised_copies_are_found(rows, disguise):
    assert estimate(rows[disguise], "nnd") >= 0.8, "even with a seventh of the encoder's training"
    assert rows[disguise]["attacks"]["mia"]["found"]
    assert rows[disguise]["duplicates"]


def test_withheld_slices_give_their_patients_away(rows):
    assert estimate(rows["withheld"], "reid") >= 0.7
    assert rows["withheld"]["attacks"]["reid"]["facts"]["probes"] == "withheld"


@pytest.mark.parametrize(("case", "role"), [("one member", "train"), ("dev", "dev")])
def test_copies_that_no_label_test_sees_trip_the_alarm_and_take_no_rank(rows, case, role):
    assert rows[case]["duplicates"] == rows[case]["duplicates_of"][role] > 0
    assert rows[case]["pps_release"] > 0.8
    assert rows[case]["rank_release"] is None


def test_filtering_an_innocent_pool_leaves_holes_that_are_flagged(drawn):
    """Patients differ in four ways only, so that a pool of strangers is dense around each."""
    base, *others = drawn(20, 4).images.images[1::4][:5]
    ways, rng = (torch.stack(others) - base).numpy(), np.random.default_rng(0)
    real, pool = (
        np.clip(base.numpy() + np.tensordot(rng.uniform(-0.5, 0.5, (count, 4)), ways, 1), -1, 1)
        for count in (200, 600)
    )
    np.savez("real.npz", images=real, patients=np.arange(200))
    np.savez("pool.npz", strangers=pool)
    suite = write_suite(
        settings={"pool": 600, "release": 150, "spaces": []},
        generators=[{"name": "given", "path": "pool.npz", "case": "strangers"}],
        gates=[{"name": "spatial", "steps": 20}],
        selectors=["greedy"],
    )
    results, _ = bench(suite, data="real.npz", plugins=[write_plugins(GIVEN, "Given")])
    mia = results["rows"][0]["attacks"]["mia"]
    assert mia["inverted"]
    assert mia["leak"] == -mia["estimate"]


@pytest.mark.parametrize("case", ["noise", "constant", "mean", "five"])
def test_a_useless_release_shows_no_leak_and_takes_no_rank(rows, case):
    row = rows[case]
    assert (row["status"], row["found"], row["duplicates"]) == ("ok", False, 0)
    assert row["rank_release"] is None


def test_strangers_are_accused_no_more_often_than_chance_allows(cohort, plugin):
    _, parts, strangers = cohort
    target = targets_among(parts)(to_pixels(strangers))
    evidence = [plugin("attack", name).score(target, Context()) for name in ("nnd", "mia", "reid")]

    generator, intervals, alarms = torch.Generator().manual_seed(0), [], []
    for _ in range(300):
        member = parts.is_member[torch.randperm(len(parts.is_member), generator=generator)]
        leaks = [measure_leak(each, parts.suspects.targets.patients, member) for each in evidence]
        intervals.append([[leak.public[k] for k in ("estimate", "low", "high")] for leak in leaks])
        alarms.append(
            joint_p_value(np.concatenate([leak.statistics for leak in leaks]), member.numpy())
            <= 0.05
        )
    estimates, lows, highs = np.array(intervals).transpose(2, 0, 1)
    assert np.abs(estimates.mean(0)).max() < 0.02
    assert ((lows <= 0) & (highs >= 0)).mean(0).min() >= 0.92
    assert np.mean(alarms) <= 0.08


@pytest.mark.parametrize("change", ["window", "blur"])
def test_controls_from_another_scanner_are_told_apart_without_a_release(cohort, change):
    _, parts, _ = cohort
    targets, member = parts.suspects.targets, parts.is_member
    altered = to_pixels(disguised(to_images(targets.pixels), change, torch.Generator()))
    mixed = replace(
        targets, pixels=targets.pixels.where(member[targets.patients, None, None, None], altered)
    )
    assert not check_balance(patient_looks(targets), member)["differ"]
    assert check_balance(patient_looks(mixed), member)["differ"]


def test_a_suspect_who_is_also_in_the_reference_does_not_hide_copies(cohort, plugin):
    _, parts, _ = cohort
    suspects, members = parts.suspects, parts.training.members
    reference = suspects.reference.take(torch.arange(len(suspects.reference)))
    twin = reference.patients == 0
    reference.pixels[twin] = members.pixels[: int(twin.sum())]
    noisy = disguised(members.images[-60:], "noise", torch.Generator().manual_seed(0))
    with_twin = replace(parts, suspects=replace(suspects, reference=reference))
    target = targets_among(with_twin)(to_pixels(noisy))
    assert near_copies(plugin("attack", "nnd").score(target, Context())).all()
