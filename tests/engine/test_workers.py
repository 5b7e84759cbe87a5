import json
import os
import signal
from pathlib import Path
from unittest.mock import Mock

import dask.config
import distributed
import psutil
import pytest
import torch

import harness
from clusters import documented, trained_once, written
from harness.engine.cluster import Cluster
from harness.engine.engine import Engine
from harness.engine.identity import code_identity
from harness.engine.messages import Greeting
from harness.engine.ready import ReadyTasks
from harness.engine.relay import Closing
from processes import is_gone, paused, started, wait_for
from suites import bench, write_plugins, write_suite

pytestmark = pytest.mark.slow

LOOPBACK = "127.0.0.1"
NO_HTTP = {f"distributed.{part}.http.routes": [] for part in ("scheduler", "worker")}


@pytest.fixture
def cluster():
    """Someone else's scheduler, with one worker."""
    with (
        dask.config.set(NO_HTTP),
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            processes=False,
            protocol="tcp",
            host=LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
        ) as running,
    ):
        yield running


@pytest.mark.thorough
def test_two_workers_open_no_socket_and_survive_the_death_of_one(arguments, undisturbed):
    with started(*arguments, "--workers", 2) as run:
        worker = paused(run)
        family = [run, *run.children(recursive=True)]
        sockets = [each for process in family for each in process.net_connections()]
        worker.kill()
        assert run.wait(240) == 0, Path("log.txt").read_text()
    assert not sockets
    assert "so it runs again" in Path("log.txt").read_text()
    assert written()["rows"] == undisturbed
    assert trained_once()
    wait_for(lambda: all(map(is_gone, family)))


@pytest.mark.thorough
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_goes_on_from_its_checkpoint_to_the_same_rows(arguments, undisturbed, how):
    with started(*arguments) as run:
        child = paused(run)
        run.send_signal(how)
        assert run.wait(60) != 0
    wait_for(lambda: is_gone(child))
    assert written()["unfinished"] > 0
    with started(*arguments, "--no-isolation") as run:
        assert run.wait(240) == 0, Path("log.txt").read_text()
    assert written()["rows"] == undisturbed
    assert trained_once()


def test_two_runs_share_a_cache_and_train_once(arguments, undisturbed):
    Path("pause").unlink()
    arguments.append("--no-isolation")
    with started(*arguments) as one, started(*arguments, "--out", "other", log="other.txt") as two:
        assert (one.wait(240), two.wait(240)) == (0, 0)
    assert written()["rows"] == json.loads(Path("other/results.json").read_text())["rows"]
    assert written()["rows"] == undisturbed
    assert trained_once()


def test_a_scheduler_is_joined_and_left_running(cluster, few_patients):
    suite = write_suite(generators=["copy"])
    options = {"data": few_patients, "cache": "c"}
    for scheduler in (cluster, cluster.scheduler_address):
        with pytest.raises(harness.InputError, match="without TLS"):
            bench(suite, scheduler=scheduler, **options)
    assert not Path("c").exists()
    results, _ = bench(
        suite, scheduler=cluster.scheduler_address, allow_unencrypted=True, **options
    )
    assert results["rows"][0]["duplicates"] == 12
    assert len(cluster.scheduler.workers) == 1


def test_a_worker_that_closes_ends_its_task_without_failing_it(cluster, arguments):
    """The worker is in this process, so its child is not ended by an exit."""
    with started(
        *arguments, "--scheduler", cluster.scheduler_address, "--allow-unencrypted"
    ) as run:
        training = paused(run)
        cluster.sync(cluster.workers[0].close)
        wait_for(lambda: is_gone(training))
        wait_for(lambda: "No worker is left" in Path("log.txt").read_text())
    assert "fit pausing: its worker died, so it runs again" in Path("log.txt").read_text()


def test_the_loss_of_the_last_worker_is_said_while_the_scheduler_still_lists_it():
    """A worker that is closing is asked again, as if it were new, and never answers."""
    client, ready = Mock(status="running"), Mock()
    client.nthreads.return_value = {"worker": 1}
    run = Cluster(client, Mock(), ready)
    for answer in ([Greeting()], Closing()):
        run._survey(Mock())
        client.submit.return_value.result.side_effect = answer
        run._handle(client.submit.return_value)
    ready.activity.log.assert_not_called()
    run._survey(Mock())
    ready.activity.log.assert_called_once_with(
        "No worker is left. Waiting for one to join", "yellow"
    )


def test_a_worker_with_other_code_is_refused(cluster, few_patients, monkeypatch):
    monkeypatch.setattr(
        "harness.engine.engine.code_identity",
        lambda modules: code_identity(modules) | {"harness": "of the driver"},
    )
    with pytest.raises(harness.InputError, match="its code differs from the driver's, in harness"):
        suite = write_suite(generators=["copy"])
        bench(suite, data=few_patients, cache="c", scheduler=cluster, allow_unencrypted=True)


def test_a_gpu_slot_gets_its_card_and_no_cpu_stage(few_patients, monkeypatch):
    source = """
    import os
    def note(name):
        Path(__file__).with_name(name).write_text(os.environ["CUDA_VISIBLE_DEVICES"])
    @dataclass(frozen=True)
    class Grey(Generator):
        def fit(self, train, context):
            note("fit")
        def sample(self, state, request, context):
            return request.noise(range(request.count)).tanh()
    """
    # No machine has this card, so the slot computes on its CPU.
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "98,99")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("harness.engine.engine.faults_of", lambda cards: [None] * len(cards))
    taken, take = set(), ReadyTasks.take

    def watched(ready, **kinds):
        if task := take(ready, **kinds):
            taken.add((task.cpu_only, kinds["on_device"]))
        return task

    monkeypatch.setattr(ReadyTasks, "take", watched)
    plugins = [write_plugins(source, "Grey")]
    bench(write_suite(generators=["grey"]), data=few_patients, plugins=plugins, gpus=[1], cache="c")
    assert Path("fit").read_text() == "99"
    assert taken == {(True, False), (False, True)}


def test_the_documented_slurm_recipe_runs(few_patients, monkeypatch):
    """Against an `sbatch` that runs the job's script here."""
    # The script is deleted as soon as sbatch returns.
    commands = {"sbatch": 'cp "$1" job; setsid bash job >job.log 2>&1 </dev/null & echo $!'}
    for name, script in (commands | {"scancel": 'kill -9 -- "-$1"'}).items():
        Path(name).write_text(f"#!/bin/bash\n{script}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    local = {
        '"paper"': repr(str(write_suite(generators=["copy"]))),
        "/project/scans": str(few_patients),
        "/project/": f"{Path.cwd()}/",
        "ib0": next(n for n, own in psutil.net_if_addrs().items() if own[0].address == LOOPBACK),
        "jobs=4": "jobs=1",
    }
    # The recipe sets the timeout for good. Naming it here has it put back afterwards.
    with dask.config.set({**NO_HTTP, "distributed.deploy.lost-worker-timeout": "15s"}):
        exec(documented("SLURMCluster", local), {})
    assert written()["rows"][0]["duplicates"] == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "--workers must be from 1"),
        ({"gpus": [500]}, "there is no GPU 500"),
        ({"workers": 2, "scheduler": "anywhere"}, "--scheduler joins a cluster"),
        ({"scheduler": "127.0.0.1:8786"}, "without TLS"),
        ({"time_limit": 0}, "above 0 seconds"),
        ({"time_limit": 5, "isolation": False}, "neither workers nor a time limit"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(harness.InputError, match=message):
        Engine(**options)
