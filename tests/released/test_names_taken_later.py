"""A user's plugin keeps its name when a built-in one of that name is added."""

import json
from pathlib import Path

import pytest

import harness
from harness.results.labels import Described, labels
from harness.suites.declarations import is_built_in
from harness.suites.registry import RESERVED, Registry
from harness.suites.single_model import single_model_attacks
from harness.suites.suite import load_suite
from scans import made, save_patients
from suites import bench, write_plugins, write_suite

RELEASED = json.loads(Path(__file__).with_name("plugins.json").read_text())
BLIND = """
@dataclass(frozen=True)
class {cls}(Attack):
    name = "{name}"
    def score(self, target, context):
        return ImageScores(torch.rand(len(target.suspects.targets), generator=context.generator()))
"""
COPIER = """
@dataclass(frozen=True)
class Copier(Generator):
    name = "{name}"
    def fit(self, train, context):
        return train.members.images
    def sample(self, state, request, context):
        return state[: request.count]
"""


def test_the_reserved_names_are_those_of_the_release_that_brought_their_kind():
    reserved = {f"{kind} {name}" for kind, names in RESERVED.items() for name in names}
    assert reserved == {*RELEASED, "dataset pneumonia"}


def test_a_reserved_name_is_refused():
    with pytest.raises(harness.InputError, match="'otcfm' is taken by a built-in plugin"):
        Registry([write_plugins(COPIER.format(name="otcfm"), "Copier")])


def declare_package(module):
    made("site/mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("site/mine-1.dist-info/entry_points.txt").write_text(f"[harness]\nmine = {module}\n")


def test_a_package_keeps_its_name_and_the_audit_keeps_its_own_attack(monkeypatch):
    declare_package("my_pieces")
    write_plugins(BLIND.format(cls="Blind", name="pieces"), "Blind", path="site/my_pieces.py")
    monkeypatch.syspath_prepend("site")
    registry = Registry()
    assert not registry.broken and registry.find("attack", "pieces").__module__ == "my_pieces"
    assert [
        is_built_in(each.plugin) for each in single_model_attacks() if each.name == "pieces"
    ] == [True]


def test_a_built_in_plugin_never_stands_in_for_that_of_a_broken_package(monkeypatch, command):
    declare_package("my_ddpm")
    Path("site/my_ddpm.py").write_text("import a_library_that_is_missing\n")
    monkeypatch.syspath_prepend("site")
    status, _, errors = command("bench", write_suite(generators=["ddpm"]))
    assert (status, "package mine, which is broken" in errors) == (2, True)
    assert not Path("harness-results").exists()
    assert load_suite(write_suite(generators=["otcfm"]), Registry()).cells  # Nobody else's name.


def test_a_board_that_has_both_says_which_is_not_built_in():
    both = [Described("ddpm", {}, [], code, False) for code in (None, "abc")]
    assert list(labels(both).values()) == ["ddpm", "ddpm (not built in)"]
    assert list(labels(both[1:]).values()) == ["ddpm"]


@pytest.mark.slow
def test_blind_attacks_under_the_strict_names_give_a_copier_no_score_and_no_rank(command, drawn):
    names = {"One": "shadow", "Two": "shadow_reid", "Three": "lira"}
    source = "".join(BLIND.format(cls=cls, name=name) for cls, name in names.items())
    plugins = [write_plugins(source + COPIER.format(name="ddpm"), *names, "Copier")]
    attacks = ["nnd", "mia", "reid", *names.values()]
    suite = write_suite(settings={"folds": 4}, defences=["ddpm"], attacks=attacks)
    data = save_patients(drawn(40, 3).images, Path("ward.npz"))
    results, printed = bench(suite, data=data, plugins=plugins, isolation=False, out="runs/one")

    (row,) = results["rows"]
    assert row["generator"] == "ddpm" and row["sources"]["generator"]
    assert all(row["attacks"][name] for name in attacks)
    assert row["pps_strict_release"] is None and row["rank_release"] is None
    assert row["not_measured"]["pps_strict_release"].startswith("it needs the built-in shadow,")
    assert "the generator 'ddpm' is the one from mine.py" in printed
    assert "you add these: the built-in shadow, the built-in shadow_reid" in printed

    assert command("publish", "runs", "--out", "site")[0] == 0
    references = "".join(each.read_text() for each in Path("site").rglob("*.bib"))
    assert "Regina" in references and "Carlini" not in references
