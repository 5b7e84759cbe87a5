"""Timing two ways of doing one job."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

MOST_RUNS, ENOUGH_SECONDS = 7, 6
HEADING = "| Stage | Peer | Ours | Times as fast | Target | Answers |\n|---|---|---|---|---|---|"


class Timed(NamedTuple):
    seconds: float
    answer: Any


@dataclass(frozen=True)
class Duel:
    """One line of the table."""

    stage: str
    peer: str
    theirs: float
    ours: float
    target: float | None
    """How many times as fast ours should be."""
    answers: str
    agree: bool

    @property
    def met(self) -> bool:
        return self.agree and self.theirs / self.ours >= (self.target or 0)


def line(duel: Duel) -> str:
    times = f"{duel.peer}, {duel.theirs:.3g} s", f"{duel.ours:.3g} s"
    target = f"{duel.target or 'none'}{'' if duel.met else ', **missed**'}"
    speed = f"{duel.theirs / duel.ours:.2f}", target
    return f"| {' | '.join([duel.stage, *times, *speed, duel.answers])} |"


def timed(work: Callable[[], Any]) -> Timed:
    """The median of as many runs as fit in a few seconds, and the last one's answer."""
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        began = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - began)
    return Timed(statistics.median_low(times), answer)
