"""The time that a whole run has left, which is corrected as its tasks end."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from .task import Task

Cost = Callable[[Task], float | None]

UNKNOWN = 10.0
"""The seconds that are assumed for a task whose cost is unknown, until one like it has run."""
TRUST = 5.0
"""The first guess counts as much as so many seconds of work that was timed."""

Kind = tuple[str, ...]


class Forecast:
    """Tasks of one kind, which is their function and plugins, are taken to be misjudged alike."""

    def __init__(self, tasks: Iterable[Task], cost: Cost) -> None:
        self._guesses = {task: UNKNOWN if (x := cost(task)) is None else x for task in tasks}
        self._left: dict[Kind, float] = defaultdict(float)
        self._timed: dict[Kind, tuple[float, float]] = {}
        for task, guess in self._guesses.items():
            self._left[_kind(task)] += guess

    def ended(self, task: Task, seconds: float | None) -> None:
        """`seconds` is None if it failed, or never ran."""
        self._left[_kind(task)] -= self._guesses[task]
        if seconds is not None:
            self._timed = _with(self._timed, task, seconds, self._guesses[task])

    def seconds_left(self, running: Mapping[Task, tuple[float, float | None]]) -> float:
        """Given how long each task has been running, and its own time left if it knows that."""
        timed, left, now = self._timed, dict(self._left), 0.0
        for task, (spent, remaining) in running.items():
            left[_kind(task)] -= (guess := self._guesses[task])
            # A task knows only the time of its present part, which is no reason to expect less.
            if remaining is not None and spent + remaining > guess:
                timed = _with(timed, task, spent + remaining, guess)
            now += max(0.0, guess - spent) if remaining is None else remaining
        # What was thought to take no time says nothing of the other guesses.
        took, guessed = (sum(pair[n] for pair in timed.values() if pair[1]) for n in (0, 1))
        usual = (took + TRUST) / (guessed + TRUST)
        for kind, guess in left.items():
            took, guessed = timed.get(kind, (0, 0))
            now += max(0.0, guess) * (took + TRUST * usual) / (guessed + TRUST)
        return now / max(1, len(running))


def _kind(task: Task) -> Kind:
    return task.function.code[0], *(plugin.name for plugin in task.plugins)


def _with(
    timed: Mapping[Kind, tuple[float, float]], task: Task, seconds: float, guess: float
) -> dict[Kind, tuple[float, float]]:
    took, guessed = timed.get(_kind(task), (0, 0))
    return {**timed, _kind(task): (took + seconds, guessed + guess)}
