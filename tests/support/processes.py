"""Watching runs from outside, and plugins that stop where a test wants them to."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PAUSING = """
import os, time
from harness.suites.registry import Registry
@dataclass(frozen=True)
class Pausing(Registry().find("generator", "otcfm")):
    "The flow. If the file `pause` is there, it takes it and sleeps in its third step."
    def fit(self, train, context):
        import dataclasses, harness.toolkit.training
        harness.toolkit.training.CHECKPOINT_SECONDS = 0
        here = Path(__file__).parent
        def progress(done, total):
            with (here / "steps").open("a") as steps:
                print(total - done, file=steps)
            if done == 3 and (here / "pause").exists():
                (here / "pause").write_text(str(os.getpid()))
                (here / "pause").rename(here / "paused")
                time.sleep(600)
        return super().fit(train, dataclasses.replace(context, progress=progress))
"""
PAUSING_FLOW = {"name": "pausing", "epochs": 6, "width": 4, "solver": "euler", "steps": 2}


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def paused(run):
    """The process in which `Pausing` sleeps."""
    wait_for(lambda: Path("paused").exists() or run.poll() is not None)
    return psutil.Process(int(Path("paused").read_text()))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def started(*arguments, log="log.txt"):
    """`harness ...` as a process of its own."""
    with Path(log).open("w") as file:
        command = [sys.executable, "-m", "harness", *map(str, arguments)]
        # A shell's background job ignores Ctrl-C, and would hand that down.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        process = psutil.Popen(command, stdout=file, stderr=subprocess.STDOUT)
        signal.signal(signal.SIGINT, before)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()
