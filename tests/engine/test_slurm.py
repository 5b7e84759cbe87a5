"""The manual's recipe under a real SLURM, with a login node and two others."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from clusters import documented, trained_once, written
from hosts import program
from processes import paused, wait_for
from slurm import slurm

pytestmark = [pytest.mark.thorough, pytest.mark.timeout(1500)]


@pytest.fixture
def cluster():
    with slurm("node1", "node2") as hosts:
        yield hosts


def left_on(nodes):
    """The command of each process that is not SLURM's own."""
    found = []
    for process in [each for node in nodes for each in node.processes()]:
        with suppress(psutil.NoSuchProcess):
            if process.name() not in ("slurmd", "slurmstepd"):
                found.append(process.cmdline())
    return found


def test_a_cancelled_and_a_requeued_job_leave_the_rows_of_a_serial_run(
    cluster, arguments, few_patients, undisturbed
):
    login, nodes = cluster

    def jobs(*options):
        return login.run("squeue", "--noheader", "--format=%i", *options).split()

    ours = {
        '"paper"': '"suite.toml", plugins=["mine.py"]',
        "/project/scans": str(few_patients),
        "/project/": f"{Path.cwd()}/",
        "jobs=4": "jobs=2",
        "OMP_NUM_THREADS=8": "OMP_NUM_THREADS=1",  # As in the serial run.
    }
    Path("recipe.py").write_text(documented("SLURMCluster", ours))
    run = login.start(sys.executable, "recipe.py", log="driver")
    run.until(Path("paused").exists)
    training = paused(run.process)
    (busy,) = [node for node in nodes if training in node.processes()]
    (cancelled,) = jobs(f"--nodelist={busy.name}")
    (requeued,) = run.until(lambda: set(jobs("--states=running")) - {cancelled})
    run.until(lambda: re.search("Registered to: +tls:", Path(f"slurm-{requeued}.out").read_text()))
    http_port = re.search(r"dashboard at: .*:(\d+)", Path(f"slurm-{cancelled}.out").read_text())[1]
    assert f"127.0.0.1:{http_port} " in busy.run(program("ss"), "--listening", "--tcp", "--numeric")

    # As in a pre-emption. SLURM holds the job back for a while, so the run is left with no worker.
    login.run("scontrol", "requeue", requeued)
    login.run("scancel", cancelled)
    run.ends()

    assert "so it runs again" in run.printed() and "No worker is left" in run.printed()
    assert written()["rows"] == undisturbed
    assert trained_once()
    # How long SLURM then takes to clear up after a job, with its own daemons, is not ours to test.
    wait_for(lambda: not jobs("--states=pending,running"))
    with suppress(AssertionError):  # The next line says what is left.
        wait_for(lambda: not left_on(nodes))
    assert left_on(nodes) == []
