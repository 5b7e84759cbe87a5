from pathlib import Path

import pytest

from harness.benchmarking.methods import Methods
from harness.suites.registry import Registry
from harness.suites.suite import load_suite
from suites import bench, write_plugins, write_suite


def method(name, **parameters):
    return {"name": name, **parameters}


@pytest.mark.parametrize(
    ("generators", "expected"),
    [
        ([method("otcfm", epochs=300)], ["otcfm"]),
        ([method("folder", path="a", label="vendor")], ["vendor"]),
        ([method("folder", path="a", label="otcfm"), "otcfm"], ["otcfm (folder)", "otcfm"]),
        (["otcfm", method("guided", epochs=300)], ["otcfm", "guided epochs=300"]),
        (["ddpm", "otcfm", "augmented"], ["ddpm", "otcfm", "augmented"]),
        (
            [
                method("otcfm", epochs=[100, 300]),
                method("otcfm", epochs=300, stop=0.9),
                "guided",
                "dpflow",
            ],
            [
                "otcfm epochs=100",
                "otcfm epochs=300",
                "otcfm epochs=300 stop=0.9",
                "guided epochs=100",
                "dpflow",
            ],
        ),
        ([method("copy", disguise="mirror"), "noise"], ["copy disguise=mirror", "noise"]),
    ],
)
def test_a_label_tells_a_method_from_its_neighbours(generators, expected):
    Path("a").write_text("a")
    suite = load_suite(write_suite(generators=generators), Registry())
    assert [Methods(suite).title(cell.generator) for cell in suite.cells] == expected


def test_methods_that_differ_only_in_hidden_paths_stay_apart_on_the_board(few_patients):
    source = """
    @dataclass(frozen=True)
    class From(Selector):
        place: str
        def select(self, candidates, size, context):
            return torch.arange(size) + len(self.place)
    """
    selectors = [method("from", place=["/ward/a", "/ward/bb"])]
    suite = write_suite(generators=["noise"], selectors=selectors, attacks=[])
    plugins = [write_plugins(source, "From")]
    results, _ = bench(suite, data=few_patients, plugins=plugins, isolation=False, out="out")
    labels = {row["labels"]["selector"] for row in results["rows"]}
    table = Path("out/tables/images.csv").read_text()
    assert len(labels) == 2
    assert all(label in table for label in labels)
    assert "ward" not in table + Path("out/results.json").read_text()
