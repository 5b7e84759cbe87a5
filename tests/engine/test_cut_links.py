"""The manual's Dask cluster over TLS, each part on a host of its own, with a cable pulled."""

import subprocess
import sys
from pathlib import Path

import pytest

from clusters import documented, trained_once, written
from hosts import HARNESS, network, program
from processes import is_gone, paused, wait_for

pytestmark = [pytest.mark.thorough, pytest.mark.timeout(1500)]


@pytest.fixture
def hosts():
    with network("desk", "head", "node1", "node2") as made:
        yield made


@pytest.fixture
def bench_on(hosts, arguments, monkeypatch):
    """Start a scheduler, workers on these hosts, and a run that goes as far as its pause."""
    desk, head, *_ = hosts
    here = {"/project/": f"{Path.cwd()}/"}
    making_the_key = documented("openssl req", {**here, "openssl": program("openssl")})
    subprocess.run(["sh", "-c", making_the_key], check=True, capture_output=True)
    Path("dask.yaml").write_text(documented("require-encryption", here))
    monkeypatch.setenv("DASK_CONFIG", str(Path("dask.yaml").absolute()))
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP", "11s")  # The least that it takes.
    commands = documented("dask scheduler", {"//head": f"//{head.address}"})
    scheduler, worker, driver = map(str.split, commands.splitlines())

    def start(*nodes):
        head.start(sys.executable, "-m", *scheduler, log="scheduler").says("Scheduler at")
        for each in [node.start(sys.executable, "-m", *worker, log=node.name) for node in nodes]:
            each.says("Registered to")
        run = desk.start(*HARNESS, *arguments, *driver[-2:], log="driver")
        run.until(Path("paused").exists)
        return run

    return start


def test_a_worker_that_is_cut_off_leaves_the_rows_of_a_serial_run(hosts, bench_on, undisturbed):
    nodes = hosts[2:]
    run = bench_on(*nodes)
    training = paused(run.process)
    (lost,) = [node for node in nodes if training in node.processes()]
    lost.cut()
    run.ends()
    assert "so it runs again" in run.printed() and "no TLS" not in run.printed()
    assert written()["rows"] == undisturbed
    assert trained_once()
    wait_for(lambda: is_gone(training))


def test_a_driver_that_is_cut_off_stops_and_says_why(hosts, bench_on):
    desk, _, node, _ = hosts
    run = bench_on(node)
    desk.cut()
    run.ends(2)
    assert "the scheduler is gone" in run.printed() and "Traceback" not in run.printed()
    assert written()["unfinished"] > 0
