import json
import subprocess
import sys
from pathlib import Path

import pytest

from scans import grey, made, save_patients, save_picture
from suites import write_plugins, write_suite

ENDLESS = {"name": "otcfm", "epochs": 10**9}
FAULTY = """
@dataclass(frozen=True)
class Faulty(Generator):
    fault: str
    def fit(self, train, context):
        if self.fault == "raises":
            raise RuntimeError("no file '/secret/ward 3/scan.png'")
        return train.members.images[:1]
    def sample(self, state, request, context):
        images = state.repeat(request.count, 1, 1, 1)
        return {"nan": images * torch.nan, "shape": images[:, 0], "bytes": images * 255}[self.fault]

@dataclass(frozen=True)
class Twice(Selector):
    def select(self, candidates, size, context):
        return [0] * size
"""


@pytest.mark.parametrize(
    ("matrix", "settings", "message"),
    [
        ({"gates": ["spacial"]}, {}, "unknown gate 'spacial'. Did you mean 'spatial'?"),
        ({"generators": [{"name": "otcfm", "epoch": 3}]}, {}, "Did you mean 'epochs'?"),
        ({"generators": [{"name": "otcfm", "epochs": "3"}]}, {}, "epochs must be a whole number"),
        ({"generators": [{"name": "otcfm", "epochs": 0}]}, {}, "epochs must be above 0"),
        ({"controls": [{"name": "copy", "disguise": "miror"}]}, {}, "Did you mean 'mirror'?"),
        ({"controls": [{"name": "folder", "path": "absent"}]}, {}, "absent: no such file"),
        ({"generators": [{"name": "dpflow", "eps": 3}]}, {}, "Did you mean 'epsilon'?"),
        ({"generators": ["dpwiener"]}, {}, "`harness plugins dpwiener` explains it"),
        ({"generators": [{"name": "dpwiener", "public": "x"}]}, {}, "parameter public is a path"),
        ({"selector": ["dpp"]}, {}, "Did you mean 'selectors'?"),
        ({"seeds": [1]}, {}, "seeds belongs above the [matrix] line"),
        ({}, {"release": 25}, "release of 25 is larger than the pool of 24"),
        ({"gates": ["ram"]}, {"release": 20}, "18 candidates that gate 'ram' leaves"),
        ({}, {"size": 30}, "multiple of 8"),
        ({}, {"window": "lungs"}, "Did you mean 'lung'?"),
    ],
)
def test_a_bad_suite_stops_the_run_with_one_message(
    command, few_patients, matrix, settings, message
):
    suite = write_suite(settings=settings, **{"generators": [ENDLESS], **matrix})
    status, output, errors = command("bench", suite, "--data", few_patients)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert errors.startswith("harness: suite.toml: ")
    assert message in errors


def test_bad_data_stops_the_run_before_any_training(command, drawn, few_patients):
    suite, images = write_suite(generators=[ENDLESS]), drawn(20, 4).images
    save_patients(images.take(images.patients < 9), "nine.npz")
    save_picture(grey(), "set/a/1.png")
    made("set/b/1.png").write_text("not a picture")
    Path("taken").touch()
    for options, message in [
        (["--data", "nine.npz"], "nine.npz: too few patients"),
        (["--data", "set"], "1.png: cannot be read"),
        (["--data", few_patients, "--out", "taken"], "taken: cannot be used as the output folder"),
        (["--plugin", "absent.py"], "absent.py: no such file"),
    ]:
        status, _, errors = command("bench", suite, *options)
        assert (status, errors.count("\n")) == (2, 1)
        assert message in errors


def test_a_suite_saved_by_notepad_is_the_same_suite(command, few_patients):
    suite = write_suite(generators=["noise"])
    arguments = "bench", suite, "--data", few_patients, "--dry-run"
    clean = command(*arguments)
    suite.write_bytes(suite.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert command(*arguments) == clean
    assert clean[0] == 0


@pytest.mark.slow
def test_a_faulty_plugin_fails_its_own_cells_and_no_others(command, few_patients):
    faults = ["raises", "nan", "shape", "bytes"]
    suite = write_suite(
        generators=[{"name": "faulty", "fault": faults}, "noise"], selectors=["random", "twice"]
    )
    plugins = write_plugins(FAULTY, "Faulty", "Twice")
    status, output, _ = command(
        "bench", suite, "--data", few_patients, "--plugin", plugins, "--out", "out"
    )
    text = Path("out/results.json").read_text()
    *failed, sound, repeating = json.loads(text)["rows"]
    assert (status, sound["status"], repeating["failures"][0]["stage"]) == (1, "ok", "select")
    causes = [
        ("fit generator", "RuntimeError"),
        ("sample", "NaN"),
        ("sample", "shape"),
        ("sample", "[-1, 1]"),
    ]
    for row, (stage, cause) in zip(failed[::2], causes, strict=True):
        assert (row["status"], row["pps_release"], row["failures"][0]["stage"]) == (
            "failed",
            None,
            stage,
        )
        assert cause in row["failures"][0]["cause"]
    assert "secret" not in text
    assert "failed in fit generator" in output
    assert "/secret/ward 3" in Path("out-private/failures.txt").read_text()


def test_an_installed_plugin_that_fails_to_import_is_listed_and_breaks_nothing(
    command, monkeypatch
):
    made("site/flaky-1.0.dist-info/METADATA").write_text("Name: flaky\nVersion: 1.0\n")
    Path("site/flaky-1.0.dist-info/entry_points.txt").write_text("[harness]\nflaky = not_there\n")
    monkeypatch.syspath_prepend("site")
    status, output, _ = command("plugins")
    assert status == 0
    assert "Broken: flaky: ModuleNotFoundError" in output
    assert {"otcfm", "geodesic", "skt", "inversion", "dinov2"} <= set(output.split())


def test_help_does_not_wait_for_torch():
    code = "import sys, harness.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
