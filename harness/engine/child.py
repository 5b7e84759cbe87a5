"""The process that `isolation` starts: it reads a setup and then tasks, and answers each."""

import os
import pickle  # noqa: TID251 - from our own parent, through a pipe
import queue
import sys
import threading
import time
from contextlib import suppress
from typing import Any, BinaryIO

from .launcher import leave
from .messages import Greeting, Setup
from .tuning import importing, tune_process

PROGRESS_SECONDS = 0.5


def main() -> None:
    tune_process()
    # The pipes are moved aside, so that a plugin's print() or input() cannot reach them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, orders), daemon=True).start()
    with importing():
        from ..cache.store import Store
        from .execute import execute

    sending, sent_at = threading.Lock(), 0.0

    def send(kind: str, value: object) -> None:
        with sending, suppress(BrokenPipeError):
            pickle.dump((kind, value), outgoing)
            outgoing.flush()

    def progress(done: int, total: int) -> None:
        nonlocal sent_at
        if not total or time.monotonic() - sent_at > PROGRESS_SECONDS:
            send("progress", (int(done), int(total)))
            sent_at = time.monotonic()

    setup: Setup = orders.get()
    greeting = _greet(setup)
    send("answer", greeting)
    with suppress(queue.Empty):
        while not greeting.refusal:
            task = pickle.loads(orders.get(timeout=setup.idle_seconds))
            failure = execute(task, Store(setup.cache), progress)
            sys.stdout.flush()
            send("answer", failure)
    leave()


def _listen(incoming: BinaryIO, orders: "queue.SimpleQueue[Any]") -> None:
    """The pipe closes when the parent dies, however it does, and then so does this process."""
    try:
        while True:
            orders.put(pickle.load(incoming))
    finally:
        leave()


def _greet(setup: Setup) -> Greeting:
    from ..cache.parsed import sources_kept_in
    from ..cache.store import Store
    from ..errors import InputError
    from ..suites.registry import Registry
    from .devices import best_device
    from .identity import code_identity

    if not (setup.cache / setup.witness).exists():
        return Greeting(f"it does not share the cache folder {setup.cache}")
    try:
        Registry(setup.plugin_files)
        with sources_kept_in(Store(setup.cache, read_only=True)):
            own = code_identity(setup.plugin_modules)
    except (InputError, ImportError) as error:
        return Greeting(f"it cannot load a plugin: {error}")
    if differing := [name for name, wanted in setup.code.items() if own.get(name) != wanted]:
        return Greeting(f"its code differs from the driver's, in {', '.join(differing)}")
    return Greeting(gpu=best_device().type == "cuda")


if __name__ == "__main__":
    main()
