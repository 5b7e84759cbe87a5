"""A run never replaces a user's file, never loses earlier results, and leaves no half of a file."""

import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.publishing.folders import claimed
from scans import made, with_roles
from suites import bench, snapshot, write_plugins, write_suite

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
    ["results.json", "index.html", ".site.json", "tables/a.csv", "private/attack-diagram.png"],
)
def test_a_benchmark_refuses_a_folder_that_holds_the_users_own_file(run, name):
    made(f"out/{name}").write_text('{"rows": ["mine"]}')
    before = snapshot("out")
    with pytest.raises(harness.InputError, match="the harness did not write this"):
        run("noise")
    assert snapshot("out") == before


@pytest.mark.parametrize("name", ["report.html", "audit.json", "private/review.html"])
def test_so_does_an_audit(audit, name):
    made(f"out/{name}").write_text("mine")
    before = snapshot("out")
    with pytest.raises(harness.InputError, match="the harness did not write this"):
        audit()
    assert snapshot("out") == before


def test_so_does_the_contact_sheet_of_the_data(command, few_patients):
    made("out/private/data.png").write_text("mine")
    assert command("data", few_patients, "--out", "out")[0] == 2
    assert Path("out/private/data.png").read_text() == "mine"


def test_files_that_a_user_adds_to_a_runs_folder_outlive_the_next_run(run):
    run("noise")
    own = [Path("out", each) for each in ("private/attack-diagram.png", "tables/a.csv", "notes")]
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
    assert len(list(Path("out/private/earlier/1").glob("*noise*.png"))) == 1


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
def test_a_second_audit_keeps_the_first(audit):
    first = audit()
    audit()
    assert json.loads(Path("out/earlier/1/audit.json").read_text()) == first
    assert Path("out/private/earlier/1/review.html").is_file()


@pytest.mark.parametrize("name", ["results.json", "index.html", "images.csv", "release-000"])
def test_a_full_disk_is_named_and_leaves_each_file_whole_or_absent(run, monkeypatch, name):
    write = Path.write_bytes

    def filling_up(path, content):
        if name in path.name:
            write(path, content[:20])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", filling_up)
    with pytest.raises(harness.InputError, match=rf"out/.*{name}.*: cannot be written: No space"):
        run("noise")
    assert not [each for each in Path("out").rglob("*") if name in each.name]


def test_an_export_that_cannot_finish_leaves_no_images_without_their_warning(run, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run("copy")
    monkeypatch.setattr("csv.writer", full)
    with pytest.raises(harness.InputError, match="images: cannot be written: No space"):
        harness.export("out", 0, out="images")
    assert not list(Path("images").iterdir())


def test_an_export_into_the_folder_that_is_safe_to_share_is_warned_of(run, command):
    run("copy")
    assert "no longer safe to share" in command("export", "out", "--row", 0, "--out", "out/a")[2]
    assert "safe to share" not in command("export", "out", "--row", 0, "--out", "out/private/a")[2]


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
def test_a_cache_without_locks_is_refused_at_the_start(run, monkeypatch, number):
    def no_locks(*arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", no_locks)
    with pytest.raises(harness.InputError, match="cache: this file system cannot lock files"):
        run("noise", cache="cache")
    assert not Path("out").exists()
