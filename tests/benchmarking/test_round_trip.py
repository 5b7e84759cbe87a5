"""`harness split`, and coming back with what was trained on it."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest
from rich.console import Console

import harness
from harness.benchmarking.splitting import folds_for
from harness.boards.published import published_beside
from harness.cache.state import digest
from harness.data.load import load
from harness.errors import InputError
from harness.publishing.terminal import show_board
from harness.results.model import Results
from harness.results.runs import Run, read_run
from harness.suites.registry import Registry
from harness.suites.suite import load_suite
from labelled import save_labelled
from suites import bench, shared_text, write_suite

ROOT = Path(__file__).parents[2]
FOLDS = {"folds": 4, "pool": 30, "release": 30, "classifier_steps": 2}
MINE = {"name": "folder", "path": "split/fold-{fold}/train", "split": "split/split.json"}


@pytest.fixture
def data(drawn):
    """The suite names files that are not there until the split has been made."""
    made = save_labelled(drawn(60, 3), "data")
    harness.split(write_suite(settings=FOLDS, generators=MINE), data=made, out="split")
    return made


def images_in(images):
    return {digest(each) for each in images.pixels}


def test_each_fold_has_its_own_training_images_and_nothing_else(data):
    folds = folds_for(load_suite("suite.toml", Registry()), load(data, 32))
    for number, fold in enumerate(each.usual for each in folds.each):
        train, dev = (load(Path(f"split/fold-{number}/{x}"), 32).images for x in ("train", "dev"))
        assert digest([train.pixels, train.patients, train.classes]) == digest(
            [getattr(fold.training.members, x) for x in ("pixels", "patients", "classes")]
        )
        assert images_in(dev) == images_in(fold.training.dev)
        assert len(list(Path(f"split/fold-{number}").rglob("*.png"))) == len(train) + len(dev)
        hidden = map(images_in, (fold.control, fold.suspects.probes, fold.suspects.reference))
        assert not any(each & (images_in(train) | images_in(dev)) for each in hidden)
    assert "patient-" not in Path("split/split.json").read_text()


def test_a_single_split_is_fold_0_and_an_export_never_overwrites(data, command):
    suite = write_suite(controls="noise")
    assert "not an empty folder" in command("split", suite, "--data", data, "--out", "split")[2]
    assert command("split", suite, "--data", data, "--out", "one")[0] == 0
    assert sorted(each.name for each in Path("one").iterdir()) == ["fold-0", "split.json"]


@pytest.mark.parametrize(
    ("settings", "change", "said"),
    [
        ({"split_seed": 1}, {}, "seed = 0, and the run has 1"),
        ({"size": 16}, {}, "size = 32"),
        ({"members": 12}, {}, "members = 0"),
        ({"folds": 0}, {}, "it has 4 folds, and the run has none"),
        ({"folds": 6}, {}, "fold-4/train: no such file"),
        ({}, {"path": "split/fold-0/train"}, "must have {fold} in it"),
        ({}, {"split": "suite.toml"}, "not a split.json"),
        ({}, {"split": None}, "needs the parameter split"),
    ],
)
def test_a_split_that_is_not_this_runs_is_refused_before_any_work(data, settings, change, said):
    generator = {name: value for name, value in (MINE | change).items() if value}
    with pytest.raises(InputError, match=said):
        bench(write_suite(settings=FOLDS | settings, generators=generator), data=data, dry_run=True)


@pytest.mark.slow
def test_a_split_of_other_data_is_refused(data, drawn):
    with pytest.raises(InputError, match="made from other images"):
        bench("suite.toml", data=save_labelled(drawn(80, 3), "other"), dry_run=True)


def test_a_generator_that_is_trained_here_takes_no_split(data):
    with pytest.raises(InputError, match="unknown parameter 'split'"):
        load_suite(write_suite(generators={"name": "otcfm", "split": MINE["split"]}), Registry())


@pytest.mark.thorough
def test_outside_rows_share_the_table_are_ranked_apart_and_cannot_cheat(data):
    for fold in range(4):
        shutil.copytree("split/fold-0/train", f"once/{fold}")
        for side in (0, 1):
            shutil.copytree(f"split/fold-{side}/train/images", f"whole/{fold}/{side}")
        shutil.rmtree(next(Path(f"whole/{fold}/{fold % 2}").glob(f"*{fold + 1}")))
    generators = [MINE | {"label": x, "path": x + "/{fold}"} for x in ("once", "whole")]
    suite = write_suite(settings=FOLDS, generators=[MINE | {"label": "honest"}, *generators])
    honest, once, whole = bench(suite, data=data, out="theirs")[0]["rows"]
    assert honest["attacks"]["nnd"]["estimate"] > 0.9 and honest["rank_release"] == 1
    assert honest["trained_elsewhere"] and honest["utility"]["auc"] is not None
    assert any("same files" in each for each in once["unranked"])
    assert any("its control patients" in each for each in whole["unranked"])
    assert once["rank_release"] is None and whole["rank_release"] is None

    bench(write_suite(settings=FOLDS, controls="noise"), data=data, out="ours")
    harness.publish(["ours", "theirs"], out="site")
    assert "outside 1" in Path("site/tables/images.md").read_text()
    example = "models/fold-{fold} split=split/split.json"  # On the page on how to submit.
    assert "split/" not in shared_text("theirs").replace(example, "")


@pytest.mark.thorough
def test_the_tutorials_script_leads_to_a_row(data, command, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["train", "split", "models", "--steps", "2"])
    runpy.run_path(str(ROOT / "docs" / "train_diffusers.py"), run_name="__main__")
    few = {"per_patient": 1}
    attacks = [
        "nnd",
        "mia",
        "reid",
        "shadow",
        {"name": "inversion", **few},
        {"name": "lira", **few},
    ]
    suite = write_suite(settings=FOLDS, controls="copy", attacks=attacks)
    mine = "diffusers path=models/fold-{fold} split=split/split.json steps=2"
    status, printed, errors = command("bench", suite, "--data", data, "--generator", mine)
    assert status == 0, errors
    (row,) = json.loads(Path("harness-results/results.json").read_text())["rows"]
    assert (
        None not in (row["pps_strict"], row["utility"]["auc"]) and "yours stands alone" in printed
    )
    assert len({fold["facts"]["weights_digest"] for fold in row["folds"]}) == 4


def rows_of(suite, generator):
    cells = load_suite(suite, Registry(), wanted={"generator": generator}).cells
    return [(x.generator.name, x.generator.parameters.get("epochs"), x.gate.name) for x in cells]


def test_one_generator_takes_the_place_of_a_suites_own():
    assert rows_of("standard", "ddpm") == [("ddpm", 100, "none")]
    assert {each[1:] for each in rows_of("standard", "otcfm")} == {
        (epochs, gate) for epochs in (100, 200) for gate in ("none", "spatial")
    }
    assert rows_of("quick", "otcfm epochs=3") == [("otcfm", 3, "none")]
    assert len(rows_of("quick", "wiener")) == 2
    with pytest.raises(InputError, match="has no ="):
        rows_of("quick", "otcfm 3")


def test_a_run_is_shown_among_the_published_rows_of_its_table(capsys):
    published = read_run(ROOT / "leaderboards/results/pneumonia-wiener", print).results.stored()
    own = published | {"rows": [published["rows"][0] | {"generator": "mine"}]}
    beside = {
        x.path.parent.name for x in published_beside(Run(Results.model_validate(own), Path()))
    }
    assert "pneumonia-sngan" in beside and not beside & {"phantoms", "pneumonia-members-96"}
    show_board(Console(width=300), own, with_published=True)
    printed = capsys.readouterr().out
    assert "GAN" in printed and "Beside the published rows, “mine” has rank" in printed


def test_it_is_said_once_that_a_run_has_no_rank(capsys, monkeypatch):
    ranked, unranked = (
        read_run(ROOT / f"leaderboards/results/xray-{name}", print) for name in ("wiener", "sngan")
    )
    monkeypatch.setattr("harness.publishing.terminal.published_beside", lambda own: [ranked])
    show_board(Console(width=300), unranked.results.stored(), with_published=True)
    assert capsys.readouterr().out.count("no rank") == 1


@pytest.mark.parametrize(("name", "size"), [("standard", 32), ("standard-128", 128)])
def test_the_standard_protocol_never_changes(name, size):
    suite = load_suite(name, Registry())
    fixed = suite.data, suite.size, suite.pool, suite.release, suite.folds, suite.split_seed
    assert fixed == (Path("pneumonia"), size, 2000, 1000, 4, 0)
    assert {each.name for each in suite.attacks} == {
        "nnd",
        "mia",
        "reid",
        "inversion",
        "shadow",
        "shadow_reid",
        "lira",
    }
    assert [each.name for each in suite.spaces] == ["pixels", "dinov2"] and suite.lpips == "vgg"


def test_a_gate_or_a_selector_meets_the_generators_that_take_filters():
    def rows(suite, **wanted):
        cells = load_suite(suite, Registry(), wanted=wanted).cells
        return [tuple(each.name for each in cell.methods.values()) for cell in cells]

    assert rows("standard", gate="ram") == [("otcfm", "ram", "dpp")] * 2
    assert rows("standard", selector="kt", generator="wiener") == [("wiener", "spatial", "kt")]
    assert rows("standard", attack="mia") == rows("standard")
    with pytest.raises(harness.InputError, match="Add --generator"):
        rows("standard-128", gate="ram")
