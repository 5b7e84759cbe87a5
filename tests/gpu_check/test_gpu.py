import numpy as np
import pytest
import torch
from harness_plugins.generators._coupling import couple, start_coupling

import harness
from harness.toolkit.neighbours import nearest
from suites import bench, write_suite

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device"),
]


def test_each_stage_agrees_with_the_cpu(command):
    status, report, _ = command("gpu", "--pool", 16)
    assert status == 0, report


def test_every_built_in_method_runs_on_the_device(few_patients):
    suite = write_suite(
        generators=[{"name": "otcfm", "epochs": [1, 2], "width": 4}],
        gates=[{"name": name, "steps": 3} for name in ("spatial", "geodesic", "ram")],
        selectors=["greedy", "dpp", {"name": "wdpp", "exact": True}, "kt", "skt"],
        controls=["copy"],
    )
    results, _ = bench(suite, data=few_patients, cache="cache")
    assert results["provenance"]["device"] != "cpu"
    assert [row["failures"] for row in results["rows"]] == [[]] * 31
    assert results["rows"][-1]["duplicates"] == 12


def test_the_defences_and_a_compiled_flow_run_on_the_device(few_patients):
    small = {"epochs": 2, "width": 4}
    defences = [
        {"name": "otcfm", "compile": True, **small},
        {"name": "guided", "moves": 2, **small},
        {"name": "dpflow", "updates": 2},
        {"name": "augmented", "updates": 2, "width": 4},
    ]
    results, _ = bench(write_suite(defences=defences), data=few_patients, cache="cache")
    assert [row["failures"] for row in results["rows"]] == [[]] * 4


def test_a_coupling_that_was_started_a_step_ahead_is_the_same():
    noise, images = torch.randn(2, 64, 1, 32, 32, generator=torch.Generator().manual_seed(0))
    finish = start_coupling(noise.cuda(), images.cuda())
    torch.ones(4096, 4096, device="cuda").matrix_power(8)
    assert finish().cpu().equal(couple(noise, images))


def test_distances_on_the_device_equal_those_on_the_cpu():
    a, b = torch.tensor(np.random.default_rng(0).normal(size=(2, 300, 512)), dtype=torch.float32)
    b[5] = a[9]
    assert nearest(a.cuda(), b.cuda()).distances[9] == 0
    for metric in (harness.metrics.frechet_distance, harness.metrics.mmd2):
        assert metric(a.cuda(), b.cuda()) == pytest.approx(metric(a, b), rel=1e-3, abs=1e-5)
    assert harness.metrics.prdc(a.cuda(), b.cuda()) == harness.metrics.prdc(a, b)
