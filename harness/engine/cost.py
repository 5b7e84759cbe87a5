"""The time and memory that a task takes."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import torch

SAMPLE_SECONDS = 0.05


@contextmanager
def measured(device: torch.device) -> Iterator[dict[str, Any]]:
    """Filled in on leaving. Memory is the whole process's, sampled, so a brief spike can escape."""
    process, done, on_gpu = psutil.Process(), threading.Event(), device.type == "cuda"
    peak = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while not done.wait(SAMPLE_SECONDS):
            peak = max(peak, process.memory_info().rss)

    if on_gpu:
        torch.cuda.reset_peak_memory_stats(device)
    cost: dict[str, Any] = {}
    began = time.monotonic()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield cost
    finally:
        done.set()
    if on_gpu:
        torch.cuda.synchronize(device)
    cost |= {
        "seconds": time.monotonic() - began,
        "memory": max(peak, process.memory_info().rss),
        "gpu_memory": torch.cuda.max_memory_allocated(device) if on_gpu else None,
        "device": torch.cuda.get_device_name(device) if on_gpu else "cpu",
        "threads": torch.get_num_threads(),
    }
