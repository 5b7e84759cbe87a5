"""Starting our child processes, and ending each with everything that it started in turn."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NoReturn

import psutil


class Launched:
    """A module of ours, run as a process that imports as this one does.

    It leads a process group of its own. So Ctrl-C does not reach it, and whatever it starts can
    still be found after it has died. It must call `leave` once its standard input closes, which
    happens when this process ends, however it does.
    """

    def __init__(
        self,
        module: str,
        environment: Mapping[str, str],
        stdin: int = subprocess.PIPE,
        stdout: int | None = None,
    ) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=stdin,
            stdout=stdout,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment},
            start_new_session=True,
        )
        self._ended = False

    def end(self) -> None:
        """Kill it with all that it started. Only once, since its number may be given to another."""
        if self._ended:
            return
        self._ended, process = True, self.process
        family = _descendants(process.pid) if process.poll() is None else []
        process.kill()
        _kill(family)
        _kill_group(process.pid)
        process.wait()
        if process.stdin:
            with suppress(OSError):
                process.stdin.close()


def leave() -> NoReturn:
    """End this launched process, and all that it started."""
    _kill(_descendants(os.getpid()))
    _kill_group(os.getpid())
    os._exit(0)


def thread_limits(threads: int) -> dict[str, str]:
    """The environment that holds torch and NumPy to so many threads."""
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}


@contextmanager
def stoppable() -> Iterator[None]:
    """Let SIGTERM and SIGHUP stop the work inside as Ctrl-C does, and leave no process behind.

    The signal then ends this process, as it would have. A caller's own handlers are left alone.
    """
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    may_handle = threading.current_thread() is threading.main_thread()
    numbers = [each for each in numbers if may_handle and signal.getsignal(each) == signal.SIG_DFL]
    before = set(_descendants(os.getpid()))
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    except KeyboardInterrupt:
        _kill(set(_descendants(os.getpid())) - before)
        raise
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def _descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def _kill(processes: Iterable[psutil.Process]) -> None:
    for each in processes:
        with suppress(psutil.Error):
            each.kill()


def _kill_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
