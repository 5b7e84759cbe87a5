"""An index of faiss, in a process of its own that never loads torch.

On macOS each of the two brings its own OpenMP library, and a process that uses both is aborted.
This file is also that process's program, so it imports nothing of the harness.
"""

import itertools
import pickle  # noqa: TID251 - our own arrays, for our own process
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from typing import IO, Any


class FaissProcess:
    """Calls the methods of an `_Index` there. Up to `threads` calls run side by side."""

    def __init__(self, threads: int) -> None:
        command = [sys.executable, "-P", __file__, str(threads), *sys.path]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self._waiting: dict[int, Future[Any]] = {}
        given = self._process, self._waiting, self._lock
        threading.Thread(target=_hand_out_answers, args=given, daemon=True).start()
        weakref.finalize(self, self._process.kill)

    def call(self, method: str, *arguments: Any) -> Any:
        assert self._process.stdin
        number, answer = next(self._numbers), Future[Any]()
        try:
            with self._lock:
                self._waiting[number] = answer
                _send(self._process.stdin, (number, method, arguments))
        except (OSError, ValueError) as error:
            raise _ended(self._process) from error
        return answer.result()


def _hand_out_answers(
    process: subprocess.Popen[bytes], waiting: dict[int, Future[Any]], lock: threading.Lock
) -> None:
    assert process.stdin and process.stdout
    with process.stdout, suppress(EOFError, pickle.UnpicklingError):
        while True:
            number, result, error = pickle.load(process.stdout)
            answer = waiting.pop(number)
            answer.set_exception(error) if error else answer.set_result(result)
    with lock, suppress(OSError):
        process.stdin.close()
    error = _ended(process)
    for answer in list(waiting.values()):
        answer.set_exception(error)


def _ended(process: subprocess.Popen[bytes]) -> RuntimeError:
    return RuntimeError(f"the process that holds the index ended with status {process.wait()}")


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


class _Index:
    def __init__(self, threads: int) -> None:
        import faiss

        self.faiss, self.threads = faiss, threads

    def train(self, recipe: str, vectors: Any) -> None:
        self.faiss.omp_set_num_threads(self.threads)
        self.index = self.faiss.index_factory(vectors.shape[1], recipe)
        coarse = self.faiss.downcast_index(self.index.quantizer)
        for clustering in (self.index.pq.cp, coarse.pq.cp):
            clustering.niter, clustering.min_points_per_centroid = 8, 1
        self.index.train(vectors)

    def add(self, vectors: Any, ids: Any) -> None:
        self.faiss.omp_set_num_threads(self.threads)
        self.index.add_with_ids(vectors, ids)

    def search(self, vectors: Any, count: int, probed: int, without: Sequence[Any]) -> Any:
        """`without` has ranges of ids."""
        faiss = self.faiss
        faiss.omp_set_num_threads(1)
        barred = [faiss.IDSelectorRange(*each) for each in without]
        selector = faiss.IDSelectorNot(reduce(faiss.IDSelectorOr, barred)) if barred else None
        # faiss crashes if it is asked for more lists than it has, as with few or small images.
        options = faiss.SearchParametersIVF(nprobe=min(probed, self.index.nlist), sel=selector)
        return self.index.search(vectors, count, params=options)


def _serve(threads: int) -> None:
    """Until standard input closes, which it does when the caller ends, however that happens."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    index, lock = _Index(threads), threading.Lock()

    def answer(number: int, method: str, arguments: tuple[Any, ...]) -> None:
        message: tuple[int, Any, Exception | None]
        try:
            message = number, getattr(index, method)(*arguments), None
        except Exception as error:  # noqa: BLE001 - the caller raises it
            message = number, None, error
        with lock:
            _send(sys.stdout.buffer, message)

    with ThreadPoolExecutor(threads) as pool, suppress(EOFError, pickle.UnpicklingError):
        while True:
            pool.submit(answer, *pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    sys.path[:] = sys.argv[2:]
    _serve(int(sys.argv[1]))
