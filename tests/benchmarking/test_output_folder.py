"""A run never replaces a user's file, never loses earlier results, and leaves no half of a file."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.cache.marks import marked_private
from harness.cache.store import Store
from harness.publishing.folders import claimed
from scans import made, save_picture, with_roles
from suites import bench, shared_text, snapshot, write_plugins, write_suite

STOPPER = """
@dataclass(frozen=True)
class Stopper(Generator):
    def fit(self, train, context):
        return None
    def sample(self, state, request, context):
        raise KeyboardInterrupt
"""


@pytest.fixture
def run(few_patients):
    def generators(*names, **options):
        suite = write_suite(settings={"spaces": []}, generators=list(names), attacks=["nnd"])
        return bench(suite, data=few_patients, out="out", **options)[1]

    return generators


@pytest.fixture
def audit(drawn):
    images = drawn(20, 4).images
    real = with_roles(images, ["train"] * 11 + ["control"] * 9, "real")
    np.save("made.npy", images.pixels[:2].numpy())
    return lambda: harness.audit(real, real, "made.npy", "out", encoder_steps=1)


def generators_in(folder):
    return [
        row["generator"] for row in json.loads(Path(folder, "results.json").read_text())["rows"]
    ]


@pytest.mark.parametrize(
    "name",
    ["results.json", "index.html", ".site.json", "tables/a.csv", "../out-private/attack-plan.png"],
)
def test_a_benchmark_refuses_a_folder_that_holds_the_users_own_file(run, name):
    made(f"out/{name}").write_text('{"rows": ["mine"]}')
    before = snapshot("out"), snapshot("out-private")
    with pytest.raises(harness.InputError, match="the harness did not write this"):
        run("noise")
    assert (snapshot("out"), snapshot("out-private")) == before


@pytest.mark.parametrize("name", ["report.html", "audit.json", "../out-private/review.html"])
def test_so_does_an_audit(audit, name):
    made(f"out/{name}").write_text("mine")
    before = snapshot("out")
    with pytest.raises(harness.InputError, match="the harness did not write this"):
        audit()
    assert snapshot("out") == before


def test_so_does_the_contact_sheet_of_the_data(command, few_patients):
    made("out-private/data.png").write_text("mine")
    assert command("data", few_patients, "--out", "out")[0] == 2
    assert Path("out-private/data.png").read_text() == "mine"


def test_files_that_a_user_adds_to_a_runs_folder_outlive_the_next_run(run):
    run("noise")
    own = [Path(x) for x in ("out-private/attack-diagram.png", "out/tables/a.csv", "out/notes")]
    for each in own:
        each.write_text("mine")
    run("copy")
    assert [each.read_text() for each in own] == ["mine"] * 3
    Path("out/results.json").write_text("mine")
    with pytest.raises(harness.InputError, match="did not write this"):
        run("copy")


def test_another_suite_keeps_the_earlier_results_and_their_images(run):
    run("noise")
    Path("out/credit.toml").write_text('name = "First"')
    said = run("copy")
    assert Path("out/earlier/1/credit.toml").read_text() == 'name = "First"'
    assert (generators_in("out"), generators_in("out/earlier/1")) == (["copy"], ["noise"])
    assert "are kept in out/earlier/1" in said
    assert harness.export("out/earlier/1", 0, out="images").images == 12
    assert not list(Path("out/earlier").rglob("*.png"))
    assert len(list(Path("out-private/earlier/1").glob("*noise*.png"))) == 1


@pytest.mark.slow
def test_a_run_that_repeats_or_extends_the_last_keeps_no_second_copy(run):
    run("noise")
    run("noise", "copy")
    run("noise", "copy", cache="fresh")
    assert not Path("out/earlier").exists()


@pytest.mark.parametrize(
    ("finishes", "place"), [([], "out"), (["holdout"], "out/earlier/1")], ids=["no row", "a row"]
)
def test_a_run_that_is_stopped_early_keeps_the_earlier_results(run, finishes, place):
    run("noise", "copy")
    plugins = [write_plugins(STOPPER, "Stopper")]
    with pytest.raises(KeyboardInterrupt):
        run(*finishes, "stopper", plugins=plugins, isolation=False)
    assert generators_in(place) == ["noise", "copy"]


def test_a_second_run_at_once_is_refused(run):
    with claimed(Path("out")), pytest.raises(harness.InputError, match="another run is writing"):
        run("noise")
    run("noise")
    assert generators_in("out") == ["noise"]


@pytest.mark.slow
@pytest.mark.usefixtures("few_strangers")
def test_a_second_audit_keeps_the_first(audit):
    first = audit()
    audit()
    assert json.loads(Path("out/earlier/1/audit.json").read_text()) == first
    assert Path("out-private/earlier/1/review.html").is_file()


@pytest.mark.parametrize("name", ["results.json", "index.html", "images.csv", "release-000"])
def test_a_full_disk_is_named_and_leaves_each_file_whole_or_absent(run, monkeypatch, name):
    write = Path.write_bytes

    def filling_up(path, content):
        if name in path.name:
            write(path, content[:20])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", filling_up)
    with pytest.raises(
        harness.InputError, match=rf"out(-private)?/.*{name}.*: cannot be written: No space"
    ):
        run("noise")
    assert not [each for each in Path().glob("out*/**/*") if name in each.name]


def test_an_export_that_cannot_finish_leaves_no_images_without_their_warning(run, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run("copy")
    monkeypatch.setattr("csv.writer", full)
    with pytest.raises(harness.InputError, match="images: cannot be written: No space"):
        harness.export("out", 0, out="images")
    assert not list(Path("images").iterdir())


def test_patients_images_are_never_exported_into_a_folder_that_is_passed_on(
    run, command, few_patients
):
    run("copy")
    for given in (
        ["export", "out", "--row", 0, "--out"],
        ["data", few_patients, "--export"],
        ["data", few_patients, "--cache"],
        ["split", "suite.toml", "--data", few_patients, "--out"],
        ["bench", "suite.toml", "--data", few_patients, "--out"],
        ["bench", "suite.toml", "--data", few_patients, "--out", "other", "--cache"],
    ):
        status, _, errors = command(*given, "out/a")
        assert (status, "meant to be passed on" in errors) == (2, True)
        assert not list(Path("out").glob("a*"))
    assert command("export", "out", "--row", 0, "--out", "out-private/a")[0] == 0


def test_private_files_lie_beside_the_folder_for_their_owner_alone_and_out_of_git(run):
    run("copy")
    assert not list(Path("out").rglob("*.png"))
    files = list(Path("out-private").iterdir())
    assert any(each.suffix == ".png" for each in files)
    assert {each.stat().st_mode & 0o077 for each in (Path("out-private"), *files)} == {0}
    assert Path("out-private/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize("inside", ["cache", "data", "a link to the cache", "another run"])
def test_a_folder_that_would_hold_patient_data_is_refused(few_patients, inside):
    options = {"data": few_patients, "cache": "cache"}
    suite = write_suite(settings={"spaces": []}, generators=["noise"], attacks=["nnd"])
    if inside == "cache":
        options["cache"] = "out/cache"
    elif inside == "data":
        options["data"] = shutil.copy(few_patients, made("out/ward.npz"))
    elif inside == "another run":
        bench(suite, out="out/first", **options)
    else:
        made("out/work").symlink_to(Store("cache").folder)
    with pytest.raises(harness.InputError, match="cannot lie in out"):
        bench(suite, out="out", **options)
    assert not Path("out/results.json").exists()


@pytest.mark.parametrize("again", ["bench", "publish", "bench beside a private folder"])
def test_a_folder_with_its_private_part_inside_opens_and_loses_that_part_when_used(run, again):
    run("noise")
    run("copy")
    Path("out-private").rename("out/private")
    kept = {each.name for each in Path("out/private").rglob("*noise*.png")}
    assert harness.export("out", 0, out="a").images == 12
    assert harness.export("out/earlier/1", 0, out="b").images == 12
    if "beside" in again:
        marked_private(Path("out-private"))
    harness.publish("out", out="out") if again == "publish" else run("holdout")
    assert not Path("out/private").exists() and not list(Path("out").rglob("*.png"))
    assert kept <= {each.name for each in Path("out-private").rglob("*.png")}
    if "beside" not in again:
        assert harness.export("out/earlier/1", 0, out="c").images == 12


def test_an_old_runs_messages_leave_the_folder_with_its_private_files(run):
    stored = Path(__file__).parents[1] / "formats" / "results-1-plugins.json"
    shutil.copy(stored, made("out/results.json"))
    run("noise")
    assert "PAT008" in stored.read_text() and "PAT008" not in shared_text("out")
    assert len(generators_in("out/earlier/1")) == len(generators_in("out-private/earlier/1"))
    assert Path("out-private/earlier/1/results.json").read_bytes() == stored.read_bytes()


def test_a_runs_own_pictures_are_never_read_as_data(drawn):
    images = drawn(20, 4).images
    for index, patient in enumerate(images.patients.tolist()):
        save_picture(images.pixels[index, 0].numpy(), f"p{patient}/{index}.png")
    for name in ("noise", "copy", "holdout"):
        suite = write_suite(settings={"spaces": []}, generators=[name], attacks=["nnd"])
        assert bench(suite, data=".")[0]["protocol"]["data"]["patients"] == 20
    assert list(Path("harness-results-private/earlier/1").glob("*.png"))


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
def test_a_cache_without_locks_is_refused_at_the_start(run, monkeypatch, number):
    def no_locks(*arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", no_locks)
    with pytest.raises(harness.InputError, match="cache: this file system cannot lock files"):
        run("noise", cache="cache")
    assert not Path("out").exists()
