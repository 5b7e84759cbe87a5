from pathlib import Path

import pytest
import torch

from processes import PAUSING, PAUSING_FLOW
from suites import bench, write_plugins, write_suite

MATRIX = {"generators": [PAUSING_FLOW], "attacks": ["nnd", "mia", "reid"], "controls": ["copy"]}


@pytest.fixture
def arguments(few_patients, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    plugins, suite = write_plugins(PAUSING, "Pausing"), write_suite(**MATRIX)
    Path("pause").touch()
    return ["bench", suite, "--data", few_patients, "--plugin", plugins, "--cache", "cache"]


@pytest.fixture(scope="session")
def undisturbed(few_patients, tmp_path_factory):
    """The rows of one process with one thread."""
    folder, threads = tmp_path_factory.mktemp("undisturbed"), torch.get_num_threads()
    plugins = [write_plugins(PAUSING, "Pausing", path=folder / "mine.py")]
    suite = write_suite(folder / "suite.toml", **MATRIX)
    torch.set_num_threads(1)
    try:
        places = {"cache": folder / "cache", "out": folder / "out"}
        results, _ = bench(suite, data=few_patients, plugins=plugins, isolation=False, **places)
    finally:
        torch.set_num_threads(threads)
    assert [row["status"] for row in results["rows"]] == ["ok", "ok"]
    return results["rows"]
