"""Settings of the interpreter and the allocator, for processes that are ours alone.

A program that imports `harness` keeps its own settings. None of these changes a result.
"""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
"""The numbers of two of glibc's settings, from malloc.h."""
LARGEST_REUSED, MOST_KEPT = 32 * 2**20, 256 * 2**20

_tuned = False


def tune_process() -> None:
    """Call this before torch is imported."""
    global _tuned
    _tuned = True
    _keep_freed_memory()
    atexit.register(gc.freeze)  # Or every object is searched for cycles once more, on leaving.


@contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects that stay, so a tuned process does not search them for garbage."""
    if not _tuned:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _keep_freed_memory() -> None:
    """glibc hands a training step's tensors back to the kernel, which clears them for the next."""
    chosen_by_user = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if sys.platform == "linux" and not chosen_by_user:
        library = ctypes.CDLL(None)
        if hasattr(library, "gnu_get_libc_version"):
            library.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)
            library.mallopt(M_TRIM_THRESHOLD, MOST_KEPT)
