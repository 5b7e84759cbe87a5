import re
from pathlib import Path

import pytest

import harness
from harness.suites.registry import Registry
from scans import made
from suites import bench, write_plugins, write_suite

FIRST = """
@dataclass(frozen=True)
class First(Selector):
    name = "{name}"
    def select(self, candidates, size, context):
        return torch.arange(size)
"""


@pytest.mark.parametrize("kind", ["generator", "gate", "selector", "attack", "space"])
def test_a_scaffold_passes_its_checks_and_its_suite_plans(command, few_patients, kind):
    assert command("new", kind, "my-method")[0] == 0
    file = Path(f"my-method/my_method_{kind}.py")
    assert {each.outcome for each in harness.check(file)} == {"passed"}
    options = "--data", few_patients, "--plugin", file, "--dry-run"
    assert command("bench", "my-method/suite.toml", *options)[0] == 0
    assert command("new", kind, "my-method")[0] == 2


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [("selecter", "x", "'selector'?"), ("gate", "ram", "is taken"), ("gate", "../x", "cannot")],
)
def test_a_bad_kind_or_name_writes_nothing(command, kind, name, message):
    status, _, errors = command("new", kind, name)
    assert (status, message in errors, list(Path().iterdir())) == (2, True, [])


def test_a_clash_names_its_packages_and_breaks_nothing_else(monkeypatch):
    for package, name in {"one": "first", "two": "first", "three": "greedy"}.items():
        made(f"site/{package}-1.dist-info/METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        points = f"[harness]\n{package} = clash_{package}\n"
        Path(f"site/{package}-1.dist-info/entry_points.txt").write_text(points)
        write_plugins(FIRST.format(name=name), "First", path=f"site/clash_{package}.py")
    monkeypatch.syspath_prepend("site")
    registry = Registry()
    assert {each.origin for each in registry.broken} == {"one", "two", "three"}
    assert registry.find("generator", "ddpm").__module__.startswith("harness_plugins.")
    with pytest.raises(harness.InputError, match="package three, which is broken"):
        registry.find("selector", "greedy")
    with pytest.raises(harness.InputError, match="claimed by both one and two"):
        registry.find("selector", "first")


@pytest.mark.slow
def test_a_new_attack_computes_only_itself_and_leaves_pps_alone(command, few_patients):
    attacks, options = ["nnd", "mia", "reid"], {"data": few_patients, "cache": "cache"}
    before, _ = bench(write_suite(generators=["copy", "noise"], attacks=attacks), **options)
    command("new", "attack", "mine")
    suite = write_suite(generators=["copy", "noise"], attacks=[*attacks, "mine"])
    after, _ = bench(suite, plugins=["mine/mine_attack.py"], isolation=False, **options)
    computed = {name: each["tasks"] - each["reused"] for name, each in after["stages"].items()}
    assert {name: count for name, count in computed.items() if count} == {"attack": 2}
    assert after["rows"][0]["pps_release"] == before["rows"][0]["pps_release"]
    assert re.search(
        r"<button disabled>mine</button>", Path("harness-results/index.html").read_text()
    )
