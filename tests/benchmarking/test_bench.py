import io
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from rich.console import Console
from torchvision.models import alexnet

import harness
from harness.metrics.perceptual import LPIPS_TRUNK
from harness.publishing.folders import private_of
from harness.publishing.terminal import show_board
from scans import grey, made, save_picture, with_roles
from suites import bench, write_plugins, write_suite

FLOW = {"name": "otcfm", "epochs": [1, 2], "width": 4, "solver": "euler", "steps": 2}
MATRIX = {
    "generators": [FLOW],
    "gates": [{"name": "spatial", "steps": 2, "width": 4}],
    "selectors": ["greedy", "dpp"],
    "attacks": ["nnd", "mia", "reid", {"name": "inversion", "steps": 1}],
    "unfiltered": True,
    "controls": ["copy", "holdout", "noise"],
}


@pytest.fixture(scope="module")
def finished(few_patients, tmp_path_factory):
    out = tmp_path_factory.mktemp("secret-place")
    return bench(write_suite(out / "suite.toml", **MATRIX), data=few_patients, out=out)[0], out


def board(results, **options):
    printed = io.StringIO()
    show_board(Console(file=printed, width=100), results, **options)
    return printed.getvalue()


@pytest.mark.slow
def test_each_cell_is_a_row_with_all_four_attacks(finished):
    rows = finished[0]["rows"]
    flows = [row for row in rows if row["generator"] == "otcfm"]
    assert [
        (row["parameters"]["generator"]["epochs"], row["gate"], row["selector"]) for row in flows
    ] == [
        (epochs, *pair)
        for epochs in (1, 2)
        for pair in [("none", "random"), ("spatial", "greedy"), ("spatial", "dpp")]
    ]
    for row in flows:
        for result in row["attacks"].values():
            assert result["low"] <= result["estimate"] <= result["high"]
            assert 0 <= result["raw"] <= 1
        assert row["pps"] == pytest.approx(
            1 - np.mean([a["leak"] for a in row["attacks"].values()])
        )
    assert flows[0]["attacks"]["inversion"] == flows[2]["attacks"]["inversion"]


def test_the_metrics_triangulate_against_the_unfiltered_row(finished):
    unfiltered, greedy, *_, copy, _, noise = (
        row["metrics"]["pixels"] for row in finished[0]["rows"]
    )
    ratio = greedy["cosine_distance"] / unfiltered["cosine_distance"]
    assert (unfiltered["cosine_change"], greedy["cosine_change"]) == (0, pytest.approx(ratio - 1))
    assert copy["floor"] == noise["floor"]
    assert copy["train"]["fid"] < copy["fid"] < noise["fid"]
    assert (copy["ms_ssim_max"], copy["ms_ssim_flagged"]) == (pytest.approx(1), 1)
    assert noise["ms_ssim_flagged"] == 0


def test_what_was_not_measured_is_null_with_its_cause(finished):
    copy = finished[0]["rows"][-3]
    assert (
        copy["attacks"]["inversion"]
        is copy["pps"]
        is copy["metrics"]["pixels"]["lpips_min"]
        is None
    )
    assert {"attacks.inversion", "pps", "metrics.pixels.lpips_min"} <= copy["not_measured"].keys()
    assert copy["rank_release"] is None


def test_a_control_with_too_few_images_releases_what_it_has(finished):
    holdout = finished[0]["rows"][-2]
    assert holdout["released"] == holdout["duplicates_of"]["dev"] == 8


def test_nothing_outside_the_private_folder_names_a_patient_or_a_path(finished):
    results, out = finished
    text = (out / "results.json").read_text()
    assert "secret" not in text
    assert json.loads(text, parse_constant=pytest.fail) == results
    shared = list(out.rglob("*.*"))
    assert out / "index.html" in shared
    assert not any("secret" in path.read_text() for path in shared)
    assert len(list(private_of(out).glob("*.png"))) == len(results["rows"])


def test_a_run_prints_its_conclusion_and_then_one_table(finished):
    lines = board(finished[0]).strip().splitlines()
    assert lines[0] == "This board is inconclusive."
    assert sum(line.startswith("──") for line in lines) == 1 and len(lines) < 30


def test_a_training_that_goes_on_from_another_counts_its_time_too(finished):
    seconds = finished[0]["training_seconds"]
    assert seconds.keys() == {"otcfm epochs=1", "otcfm epochs=2"}
    spent = finished[0]["stages"]["fit generator"]["seconds"]
    going_on = spent - seconds["otcfm epochs=1"]
    assert 0 < going_on < seconds["otcfm epochs=2"] - 0.002 < spent


def test_the_board_fits_100_columns_with_nothing_cut(finished):
    text = board(finished[0], details=True)
    assert max(map(len, text.splitlines())) <= 100
    assert "…" not in text
    assert "Flow matching, 2 epochs" in text
    assert "PHANTOMS" not in text


@pytest.mark.slow
def test_a_fresh_cache_gives_the_same_rows(finished, few_patients):
    again, _ = bench(write_suite(**MATRIX), data=few_patients, cache="fresh")
    assert again["rows"] == finished[0]["rows"]


def test_the_default_data_is_labelled_as_phantoms(drawn, monkeypatch):
    monkeypatch.setattr("harness.benchmarking.inputs.phantoms", lambda side, **_: drawn(20, 4))
    monkeypatch.setattr("harness.benchmarking.inputs.source_digest", str)
    results, _ = bench(write_suite(generators=["noise"]))
    assert results["protocol"]["data"]["phantom"]
    assert "PHANTOMS" in board(results)


def test_without_ids_every_output_says_that_the_result_is_not_patient_level():
    for index in range(20):
        save_picture(grey(index, (32, 32, 3)), f"flat/{index}.png")
    results, printed = bench(write_suite(generators=["copy"], settings={"spaces": []}), data="flat")
    assert not results["protocol"]["data"]["patient_level"]
    assert "not patient-level" in printed
    assert "not patient-level" in " ".join(board(results).split())
    assert results["rows"][0]["attacks"]["reid"]["facts"]["probes"] == "own images"


@pytest.mark.slow
def test_other_control_patients_leave_the_release_as_it_was(drawn):
    everyone, sheets = drawn(130, 8).images, []
    suite = write_suite(
        generators=[{**FLOW, "epochs": 1}], gates=MATRIX["gates"], selectors=["dpp"], attacks=[]
    )
    roles = dict(enumerate(["train"] * 8 + ["dev"] + ["reference"] * 2 + ["control"] * 12))
    for controls in (range(11, 16), range(16, 23)):
        kept = torch.isin(everyone.patients, torch.tensor([*range(11), *controls]))
        name = f"with-{controls[0]}"
        bench(
            suite,
            data=with_roles(everyone.take(kept), roles, name),
            out=f"{name}-out",
            cache=f"{name}-cache",
        )
        sheets += [path.read_bytes() for path in Path(f"{name}-out-private").glob("*.png")]
    assert sheets[0] == sheets[1]


@pytest.mark.slow
def test_a_folder_goes_on_the_board_only_with_its_true_members(drawn, few_patients, command):
    images = drawn(20, 4).images
    np.save("secret-set.npy", images.images[:40].numpy())
    suite = write_suite(generators=[{"name": "folder", "path": "secret-set.npy"}])
    status, _, errors = command("bench", suite, "--data", few_patients)
    assert (status, "true members" in errors) == (2, True)

    results, _ = bench(suite, data=with_roles(images, ["train"] * 11 + ["control"] * 9, "real"))
    (row,) = results["rows"]
    assert row["attacks"]["nnd"]["estimate"] == pytest.approx(1)
    assert row["duplicates"] == 12
    assert results["protocol"]["split"]["patients"] == {
        "train": 11,
        "dev": 0,
        "reference": 3,
        "control": 6,
    }
    assert "secret" not in json.dumps(results)


@pytest.mark.slow
def test_no_row_is_ranked_when_the_users_controls_are_unlike_the_members(drawn):
    images = drawn(20, 4).images.take(torch.arange(80))
    images.pixels[44:] //= 2
    np.save("set.npy", drawn(130, 8).images.pixels[-40:].numpy())
    suite = write_suite(generators=[{"name": "folder", "path": "set.npy"}])
    results, _ = bench(suite, data=with_roles(images, ["train"] * 11 + ["control"] * 9, "real"))
    assert "members and control patients differ" in results["rows"][0]["unranked"][0]


@pytest.mark.slow
def test_an_attack_is_shown_no_labels_and_gets_its_own_column(few_patients):
    source = """
    @dataclass(frozen=True)
    class First(Attack):
        name = "[bold]x"
        def score(self, target, context):
            targets = target.suspects.targets
            assert not targets.sites.any() and targets.masks is None
            return ImageScores(targets.patients.double())
    """
    suite = write_suite(generators=["copy"], attacks=["nnd", "mia", "reid", "[bold]x"])
    results, _ = bench(suite, data=few_patients, plugins=[write_plugins(source, "First")])
    assert results["rows"][0]["attacks"]["[bold]x"]["found"] is False
    assert "[bold]x" in board(results, details=True)


def test_lpips_joins_the_neighbour_audit_when_its_weights_are_there(few_patients):
    torch.manual_seed(0)
    trunk = {k: v for k, v in alexnet().state_dict().items() if k.startswith("features")}
    torch.save(trunk, made(Path("weights", LPIPS_TRUNK.file)))
    suite = write_suite(settings={"lpips": True}, generators=["copy", "noise"])
    results, _ = bench(suite, data=few_patients, weights="weights")
    copy, noise = (row["metrics"]["pixels"] for row in results["rows"])
    assert copy["lpips_min"] == 0 < copy["lpips_threshold"] < noise["lpips_min"]
    assert (copy["lpips_flagged"], noise["lpips_flagged"]) == (1, 0)
    assert results["protocol"]["lpips"]["weights"]


@pytest.mark.thorough
def test_the_first_command_shows_a_leak_and_a_defence_in_few_lines(command, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    status, printed, errors = command("bench")
    assert (status, "not measured:" in errors) == (0, False)
    assert len(printed.splitlines()) <= 25
    said = " ".join(printed.split())
    assert said.count("clearly more than “Private flow, ε = 8”") == 2
    harness.publish("harness-results", out="site")
    shown = {x.name[:4] for x in Path("site/rows").glob("*.html") if "<img" in x.read_text()}
    assert {"dpfl"} <= shown <= {"dpfl", "wien"}
