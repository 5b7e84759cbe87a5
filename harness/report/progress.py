"""Progress with time left: bars on a terminal, an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from .text import plain, printable

LOG_SECONDS = 30
WORTH_A_LINE = 3


def clock(seconds: float) -> str:
    """As h:mm:ss."""
    return str(timedelta(seconds=round(seconds)))


class Steps:
    """A count of steps, shown one at a time. Those that took a while leave a line behind."""

    def __init__(self, console: Console, count: int = 0) -> None:
        self.console, self.count, self.started = console, count, 0

    @contextmanager
    def __call__(self, label: str) -> Iterator[Callable[[int, int], None]]:
        self.started += 1
        label = printable(f"[{self.started}/{self.count}] {label}" if self.count else label)
        began = logged = time.monotonic()
        bars = Progress(
            TextColumn("{task.description:.56}", markup=False),
            BarColumn(16),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TextColumn("left"),
            TimeRemainingColumn(),
            console=self.console,
            transient=True,
            refresh_per_second=4,
        )
        bar = bars.add_task(label, total=None)

        def progress(done: int, total: int) -> None:
            nonlocal logged
            bars.update(bar, completed=done, total=total)
            now = time.monotonic()
            if not self.console.is_terminal and done and now - logged > LOG_SECONDS:
                left = clock((now - began) * (total - done) / done)
                self.console.print(
                    plain(f"{label}: {done / total:.0%}, {left} left"), soft_wrap=True
                )
                logged = now

        if self.console.is_terminal:
            bars.start()
        try:
            yield progress
        finally:
            if self.console.is_terminal:
                bars.stop()
        if (took := time.monotonic() - began) > WORTH_A_LINE:
            self.console.print(plain(f"{label}: took {clock(took)}", "dim"), soft_wrap=True)
