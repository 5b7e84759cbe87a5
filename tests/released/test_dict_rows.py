"""Programs that scored and ranked rows as dicts, under the modules' old names."""

import pytest
from harness.scoring.composites import composites
from harness.scoring.ranking import bars_to_a_rank, rank

LEAKS = {"nnd": 1.0, "mia": 0.2, "reid": 0.0, "inversion": 0.4}
ATTACKS = {name: {"leak": leak, "raw": leak / 2} for name, leak in LEAKS.items()}
SOUND = {
    "control": False,
    "status": "ok",
    "released": 100,
    "usable": {"distinct": 0.9, "misfit": 0.1},
    "duplicates_of": {"train": 10, "dev": 0},
    "attacks": {"nnd": {"low": 0.05, "high": 0.2}},
}
CANCELLED = {"low": -0.1, "high": 0.1, "leak": 0.0, "p_value": 0.001, "spread": {"estimate": 0.8}}


def test_the_composites_are_one_minus_the_mean_and_a_new_attack_leaves_them_alone():
    values, causes = composites({**ATTACKS, "mine": {"leak": 0.9, "raw": 0.9}})
    assert values == pytest.approx(
        {"pps": 0.6, "pps_release": 0.6, "pps_raw": 0.8, "worst_leak": 1}
    )
    assert not causes


def test_a_row_that_lacks_an_attack_has_no_composite():
    values, causes = composites({**ATTACKS, "nnd": None})
    assert values["pps"] is values["pps_release"] is None
    assert "nnd" in causes["pps"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"status": "failed"}, "failed"),
        ({"released": 99}, "fewer than 100"),
        ({"duplicates_of": {"train": 30, "dev": 0}}, "does not account"),
        ({"attacks": {"nnd": {"low": -0.2, "high": 0.4}}}, "does not account"),
        ({"attacks": {"nnd": None}}, "does not account"),
        ({"attacks": {**SOUND["attacks"], "mia": CANCELLED}}, "cancel"),
    ],
)
def test_a_row_whose_score_cannot_be_trusted_takes_no_rank(change, reason):
    assert bars_to_a_rank(SOUND, 100, comparable=True) == []
    assert reason in bars_to_a_rank(SOUND | change, 100, comparable=True)[0]


def test_ranks_follow_the_score_within_a_seed_and_equal_scores_tie():
    scores = [
        (0, 0.5, []),
        (0, 0.9, []),
        (0, 0.9, []),
        (0, 1.0, ["a control"]),
        (0, None, []),
        (1, 0.1, []),
    ]
    rows = [
        {"seed": s, "pps": pps, "pps_release": 0.5, "unranked": bars} for s, pps, bars in scores
    ]
    rank(rows)
    assert [row["rank"] for row in rows] == [3, 1, 1, None, None, 1]
    assert [row["rank_release"] for row in rows] == [1, 1, 1, None, 1, 1]
