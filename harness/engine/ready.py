"""Which tasks are ready, running and finished. An engine takes from it, and reports to it."""

import bisect
import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from rich.console import Console

from ..console.progress import Activity, Bar
from ..console.text import duration
from ..errors import InputError
from .forecast import Forecast
from .messages import Failure
from .task import Task


class ReadyTasks:
    """`tasks` in order of priority. `failures` has those known already, and gets the new ones.

    `settled` hears of each task that ends, and `tick` is called between.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        failures: dict[str, Failure],
        cached: int,
        console: Console,
        settled: Callable[[Task], None],
        tick: Callable[[], None],
        forecast: Forecast | None = None,
    ) -> None:
        self._forecast = forecast
        self.tasks, self.failures, self.left = tasks, failures, len(tasks)
        self._settled, self._tick = settled, tick
        self._counts = Counter({"done": 0, "cached": cached, "failed": 0})
        self._places = {task: place for place, task in enumerate(tasks)}
        self._bars: dict[Task, Bar] = {}
        self.activity = Activity(console, self._summary)
        self._ready: dict[bool, list[int]] = {False: [], True: []}
        self._waits: dict[Task, set[Task]] = {}
        self._waiters: dict[Task, list[Task]] = defaultdict(list)
        for task in tasks:
            earlier = [*task.inputs, task.after]
            self._waits[task] = {each for each in earlier if each and each in self._places}
            for each in self._waits[task]:
                self._waiters[each].append(task)
        for task in [task for task in tasks if not self._waits[task]]:
            self._offer(task)

    def take(
        self,
        *,
        on_device: bool = True,
        cpu_only: bool = True,
        is_busy: Callable[[str], bool] = lambda key: False,
    ) -> Task | None:
        """The first ready task of the kinds wanted. It counts as running from now on.

        One that another run `is_busy` with is taken only if there is nothing else to do.
        """
        kinds = [(self._ready[False], on_device), (self._ready[True], cpu_only)]
        lines = [line for line, wanted in kinds if wanted and line]
        if not lines:
            return None
        free = (place for place in heapq.merge(*lines) if not is_busy(self.tasks[place].key))
        place = next(free, min(line[0] for line in lines))
        task = self.tasks[place]
        self._ready[task.cpu_only].remove(place)
        self._bars[task] = Bar(self.activity, task.label)
        return task

    def progress(self, task: Task, done: int, total: int) -> None:
        if task in self._bars:
            self._bars[task].move(done, total)
        self.tick()

    def tick(self) -> None:
        self.activity.tick()
        self._tick()

    def put_back(self, task: Task) -> None:
        """Offer a task again, after its worker was lost."""
        self._bars.pop(task).close(done=False)
        self._offer(task)

    def finish(self, task: Task, failure: Failure | None) -> None:
        (bar := self._bars.pop(task)).close(done=failure is None)
        if failure and failure.kind == "fatal":
            raise InputError(failure.cause)
        if failure and failure.kind == "failed":
            self.activity.log(f"{task.label} failed: {failure.cause}", "red")
        self._end(task, failure, None if failure else bar.times[0])
        self.tick()

    def _offer(self, task: Task) -> None:
        inputs = (each.key for each in task.inputs)
        if inherited := [self.failures[key] for key in inputs if key in self.failures]:
            self._end(task, inherited[0])
        else:
            bisect.insort(self._ready[task.cpu_only], self._places[task])

    def _end(self, task: Task, failure: Failure | None, seconds: float | None = None) -> None:
        if self._forecast:
            self._forecast.ended(task, seconds)
        self.left -= 1
        self._counts["failed" if failure and failure.kind == "failed" else "done"] += 1
        if failure:
            self.failures[task.key] = failure
        self._settled(task)
        for waiter in self._waiters[task]:
            self._waits[waiter].remove(task)
            if not self._waits[waiter]:
                self._offer(waiter)

    def _summary(self) -> str:
        running = len(self._bars)
        counts = {"running": running, **self._counts, "left": self.left - running}
        said = ", ".join(f"{count} {state}" for state, count in counts.items())
        if self._forecast:
            times = {task: bar.times for task, bar in list(self._bars.items())}
            said += f", about {duration(self._forecast.seconds_left(times))} to go"
        return said
