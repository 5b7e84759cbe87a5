"""Running many small tensor programs at once."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

MOST_THREADS = 8
"""More would only wait for Python's lock."""


@contextmanager
def side_by_side(device: torch.device) -> Iterator[tuple[Callable[..., Iterator[Any]], int]]:
    """A `map`, and on how many threads it runs. Those share out the threads that torch had.

    A small operation gains little from a second core, but a second program gains it all.
    """
    before = torch.get_num_threads()
    count = min(before, MOST_THREADS) if device.type == "cpu" else 1
    if count == 1:
        yield map, 1
        return
    pool = ThreadPoolExecutor(count, "match", torch.set_num_threads, (before // count,))
    try:
        yield pool.map, count
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)
