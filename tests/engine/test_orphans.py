"""Whatever a plugin starts ends with the run."""

import signal
from pathlib import Path

import psutil
import pytest

from processes import is_gone, started, wait_for
from suites import write_plugins, write_suite

pytestmark = pytest.mark.slow

STARTER = """
import os, subprocess, time
@dataclass(frozen=True)
class Starter(Generator):
    then: str
    def fit(self, train, context):
        own_session = self.then == "waits"
        sleeper = subprocess.Popen(["sleep", "600"], start_new_session=own_session)
        with Path("sleepers").open("a") as file:
            print(sleeper.pid, file=file)
        time.sleep(600) if self.then == "waits" else os._exit(3)
    def sample(self, state, request, context):
        pass
"""


def arguments(few_patients, then):
    suite = write_suite(generators=[{"name": "starter", "then": then}], attacks=[])
    return "bench", suite, "--data", few_patients, "--plugin", write_plugins(STARTER, "Starter")


def sleepers():
    return Path("sleepers").read_text().split() if Path("sleepers").exists() else []


@pytest.mark.parametrize(
    ("how", "options"),
    [
        (signal.SIGTERM, []),
        (signal.SIGKILL, []),
        (signal.SIGTERM, ["--no-isolation"]),
        (signal.SIGTERM, ["--workers", 1]),
    ],
    ids=str,
)
def test_a_plugins_subprocess_ends_when_the_run_is_ended(few_patients, how, options):
    with started(*arguments(few_patients, "waits"), *options) as run:
        sleeper = psutil.Process(int(wait_for(sleepers)[0]))
        run.send_signal(how)
        assert run.wait(60) == -how
    wait_for(lambda: is_gone(sleeper), 30)


def test_it_also_ends_when_the_plugins_own_process_dies(command, few_patients):
    assert command(*arguments(few_patients, "exits"))[0] == 1
    assert len(sleepers()) == 2
    running = lambda: [psutil.Process(p) for p in map(int, sleepers()) if psutil.pid_exists(p)]  # noqa: E731
    wait_for(lambda: all(map(is_gone, running())), 30)
