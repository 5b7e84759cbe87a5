"""A cached row never outlives an edit to the code that made it, and survives any other edit."""

import shutil
import sys
from pathlib import Path

import pytest

import harness
from harness import InputError, contracts, toolkit
from harness.cache import origins
from harness.cache.code import code_of
from harness.suites.method import configure
from harness.suites.registry import Registry
from scans import made
from suites import bench, write_plugins, write_suite

NOISE, COPIES = "COPYING = False\n", "COPYING = True\n"
GENERATOR = """
import importlib, runpy, sys
HERE = Path(__file__).parent
{at_import}
@dataclass(frozen=True)
class Moody(Generator):
    def fit(self, train, context):
        {in_fit}
        return train.members.images if helper.COPYING else None
    def sample(self, state, request, context):
        if state is None:
            return request.noise(range(request.count)).tanh()
        return state[: request.count]
"""
JOIN = "sys.path.insert(0, str(HERE / 'lib'))"
ROUTES = {
    "sys.path": ("lib/helper.py", f"{JOIN}; import helper", "pass"),
    "a package's __init__": ("pack/__init__.py", "import pack.part, pack as helper", "pass"),
    "a relative import": ("pack/far.py", "from pack.part import far as helper", "pass"),
    "an import in a function": ("helper.py", "", "import helper"),
    "sys.path in a function": ("lib/helper.py", "", f"{JOIN}; import helper"),
    "a computed name": ("helper.py", "", "helper = importlib.import_module('hel' + 'per')"),
    "a file run by its path": (
        "lib/helper.py",
        "helper = type('H', (), runpy.run_path(HERE / 'lib/helper.py'))",
        "pass",
    ),
}


@pytest.fixture(autouse=True)
def own_modules():
    yield
    for name in [each for each in sys.modules if each.split(".")[0] in ("helper", "pack")]:
        del sys.modules[name]


@pytest.fixture
def run(few_patients):
    """The copies in a run's one row, and how many trainings it computed."""

    def copies(plugin="mine.py", generator="moody", **options):
        suite = write_suite(settings={"spaces": []}, generators=[generator], attacks=[])
        options = {"isolation": False, "plugins": [plugin]} | options
        results, _ = bench(suite, data=few_patients, **options)
        fits = results["stages"]["fit generator"]
        return results["rows"][0]["duplicates"], fits["tasks"] - fits["reused"]

    return copies


def plant(route, folder="."):
    file, at_import, in_fit = ROUTES[route]
    made(f"{folder}/pack/far.py").write_text(NOISE)
    Path(folder, "pack/part.py").write_text("from . import far\n")
    Path(folder, "pack/__init__.py").write_text("")
    made(f"{folder}/{file}").write_text(NOISE)
    # The tests share a cache, so each one's plugin is given code of its own.
    source = GENERATOR.format(at_import=f"{at_import}\nOWN = {str(Path.cwd())!r}", in_fit=in_fit)
    write_plugins(source, "Moody", path=f"{folder}/mine.py")
    return Path(folder, file)


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
def test_a_helper_that_is_edited_from_noise_to_copying_is_run_again(run, route):
    helper = plant(route)
    assert run() == (0, 1)
    if route == "sys.path in a function":
        run()  # In this process the folder has stayed on the path, so the key now holds the helper.
    helper.write_text(f"# A comment.\n{NOISE}")
    assert run() == (0, 0)
    helper.write_text(COPIES)
    assert run() == (12, 1)


def test_two_versions_of_a_helper_that_is_found_as_it_runs_are_two_methods_on_a_board(run):
    helper = plant("a computed name")
    run(out="out")
    helper.write_text(COPIES)
    run(out="out")
    harness.publish(["out", "out/earlier"], out="site")
    assert len(list(Path("site/rows").glob("*.html"))) == 2


@pytest.mark.slow
@pytest.mark.parametrize("route", ["sys.path", "sys.path in a function"])
def test_the_same_holds_in_a_child_process_and_a_dry_run_knows_it(run, route, few_patients):
    helper = plant(route)
    assert run(isolation=True) == (0, 1)
    assert run(isolation=True) == (0, 0)
    helper.write_text(COPIES)
    _, said = bench("suite.toml", data=few_patients, plugins=["mine.py"], dry_run=True)
    assert "fit moody" in said
    assert run(isolation=True) == (12, 1)


@pytest.mark.slow
@pytest.mark.parametrize("file", ["elsewhere/helper.py", "site-packages/helper/inner.py"])
def test_a_helper_on_the_path_or_in_an_installed_package_counts(run, monkeypatch, file):
    plant("an import in a function").unlink()
    made("site-packages/helper/__init__.py").write_text("from .inner import COPYING\n")
    made(file).write_text(NOISE)
    monkeypatch.syspath_prepend(Path(file.split("/")[0]).absolute())
    assert run() == (0, 1)
    Path(file).write_text(COPIES)
    for name in ("helper", "helper.inner"):  # As in a new process.
        sys.modules.pop(name, None)
    assert run() == (12, 1)


@pytest.mark.slow
@pytest.mark.parametrize("route", ["a file run by its path", "an import in a function"])
def test_a_copy_of_a_plugin_with_another_helper_is_not_taken_for_it(run, route):
    plant(route, "one")
    assert run("one/mine.py") == (0, 1)
    shutil.copytree("one", "two")
    Path("two", ROUTES[route][0]).write_text(COPIES)
    assert run("two/mine.py") == (12, 1)


def test_two_plugins_with_different_helpers_of_one_name_are_refused():
    plant("an import in a function", "one")
    plant("an import in a function", "two").write_text(COPIES)
    with pytest.raises(InputError, match=r"one/helper\.py in place of .*two/helper\.py"):
        Registry([Path("one/mine.py"), Path("two/mine.py")])


def test_a_helper_that_a_notebook_imported_before_the_edit_is_imported_again(run, monkeypatch):
    helper = plant("an import in a function")
    monkeypatch.syspath_prepend(Path.cwd())
    __import__("helper")
    helper.write_text(COPIES)
    assert run() == (12, 1)


def test_the_file_that_registers_a_class_is_part_of_its_code(run):
    plant("an import in a function")
    Path("mine.py").rename("helper_class.py")
    for copying, expected in [(False, 0), (True, 12)]:
        source = f"from helper_class import Moody\nimport helper\nhelper.COPYING = {copying}\n"
        write_plugins(source, "Moody")
        assert run() == (expected, 1)
    del sys.modules["helper_class"]


def test_a_checkpoint_of_edited_code_is_not_continued(run):
    source = """
    import importlib
    @dataclass(frozen=True)
    class Moody(Generator):
        epochs: int = 1
        resumes_along = "epochs"
        def fit(self, train, context):
            saved = context.checkpoints.latest(self.epochs)
            copying = saved[1] if saved else importlib.import_module("hel" + "per").COPYING
            context.checkpoints.save(self.epochs, copying)
            return train.members.images * copying
        def sample(self, state, request, context):
            return state[: request.count]
    """
    write_plugins(source, "Moody")
    Path("helper.py").write_text(NOISE)
    assert run() == (0, 1)
    Path("helper.py").write_text(COPIES)
    assert run(generator={"name": "moody", "epochs": 2}) == (12, 1)


def test_a_file_under_a_linked_folder_is_part_of_a_paths_content():
    made("far/1.png").write_text("one")
    Path("samples").mkdir()
    Path("samples/link").symlink_to("../far")
    Path("far/back").symlink_to("../samples")
    folder = Registry().find("generator", "folder")
    before = configure(folder, {"path": "samples"}).public
    Path("far/1.png").write_text("two")
    assert configure(folder, {"path": "samples"}).public != before


@pytest.mark.parametrize("path", ["set", "set/manifest.csv"])
def test_so_is_a_file_that_a_manifest_names(path):
    made("far/1.png").write_text("one")
    made("set/manifest.csv").write_text("path\n../far/1.png\n")
    folder = Registry().find("generator", "folder")
    before = configure(folder, {"path": path}).public
    Path("far/1.png").write_text("two")
    assert configure(folder, {"path": path}).public != before


@pytest.mark.parametrize(
    ("statement", "runs", "does_not_run"),
    [
        ("from harness import InputError", "errors", "publishing.pareto"),
        ("from harness.toolkit import nearest", "toolkit.neighbours", "toolkit.training"),
        ("from harness.toolkit.training import minimise", "toolkit.training", "toolkit.neighbours"),
        ("import harness\nuse = lambda: harness.metrics.mmd2", "metrics.mmd", "auditing.run"),
        ("from harness.contracts import Generator", "contracts.images", "contracts.attack"),
        ("from harness import contracts\nvars(contracts)", "contracts.attack", "toolkit.pca"),
        ("from harness import select", "benchmarking.selection", "publishing.pareto"),
    ],
)
def test_a_key_holds_only_the_code_that_a_plugin_runs(monkeypatch, statement, runs, does_not_run):
    Path("helper.py").write_text(statement)
    monkeypatch.syspath_prepend(Path.cwd())
    __import__("helper")
    modules = code_of("helper").modules
    assert f"harness.{runs}" in modules
    assert f"harness.{does_not_run}" not in modules


@pytest.mark.parametrize("facade", [contracts, toolkit])
def test_every_public_name_brings_its_own_code_into_a_key(facade):
    for name in facade.__all__:
        home = getattr(getattr(facade, name), "__module__", "")
        if home.startswith("harness."):
            assert home in code_of(f"{facade.__name__}.{name}").modules


@pytest.mark.slow
def test_a_new_field_for_attacks_trains_nothing_again(run, monkeypatch):
    read_bytes, attacks = Path.read_bytes, Path(contracts.attack.__file__)
    plant("an import in a function")
    assert run(generator="noise", cache="cache") == (0, 1)
    before = code_of("harness.contracts.Attack").digest
    edited = read_bytes(attacks) + b"NEW = 1\n"
    monkeypatch.setattr(Path, "read_bytes", lambda f: edited if f == attacks else read_bytes(f))
    assert code_of("harness.contracts.Attack").digest != before
    assert run(generator="noise", cache="cache") == (0, 0)


def test_only_attacks_depend_on_the_contract_of_attacks():
    for (kind, _), each in Registry().plugins.items():
        modules = code_of(each.cls.__module__).modules
        assert ("harness.contracts.attack" in modules) == (kind == "attack")


def test_no_built_in_plugin_is_rerun_for_an_edit_to_a_page_or_a_plot():
    for each in Registry().plugins.values():
        packages = {
            name.split(".")[1] for name in code_of(each.cls.__module__).modules if "." in name
        }
        assert packages.isdisjoint({"publishing", "results", "auditing", "benchmarking", "cli"})


@pytest.mark.slow
def test_each_row_names_the_versions_that_computed_it(few_patients, monkeypatch):
    now = origins.installed_versions()
    options = {"data": few_patients, "cache": "cache"}
    with monkeypatch.context() as patch:
        patch.setattr(origins, "installed_versions", lambda: now | {"torch": "1.0"})
        bench(write_suite(generators=["noise"], attacks=[]), **options)
    assert bench("suite.toml", **options)[0]["provenance"]["versions"]["torch"] == "1.0"
    results, _ = bench(write_suite(generators=["noise", "copy"], attacks=[]), **options)
    # The new row rests on the old encoder.
    assert [row["versions"]["torch"] for row in results["rows"]] == [
        "1.0",
        f"1.0 and {now['torch']}",
    ]
    (page,) = Path("harness-results/rows").glob("noise*.html")
    assert "torch 1.0," in page.read_text()
