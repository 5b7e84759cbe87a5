"""All the tasks behind some goals, with those that are equal taken once."""

from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import pairwise

from .task import Task


class Graph:
    """`tasks` has each under its key, after its inputs."""

    def __init__(self, goals: Iterable[Task]) -> None:
        self.tasks: dict[str, Task] = {}
        self.goals = [self._add(goal) for goal in goals]
        lineages: dict[str, dict[int, Task]] = defaultdict(dict)
        for task in self.tasks.values():
            if task.stop:
                lineages[task.stop.lineage][task.stop.at] = task
        for stops in lineages.values():
            for earlier, later in pairwise(sorted(stops)):
                stops[later].after = stops[earlier]

    def _add(self, task: Task) -> Task:
        if task.key not in self.tasks:
            task.rewire(self._add)
            self.tasks[task.key] = task
        self.tasks[task.key].vets_input |= task.vets_input
        return self.tasks[task.key]

    def to_run(self, stored: Container[str]) -> list[Task]:
        """The tasks without which the goals cannot be had, each after those that it waits for."""
        needed: dict[Task, None] = {}

        def need(task: Task) -> None:
            if task not in needed and task.key not in stored:
                for each in task.inputs:
                    need(each)
                needed[task] = None

        for goal in self.goals:
            need(goal)
        order: dict[Task, None] = {}

        def place(task: Task | None) -> None:
            if task and task in needed and task not in order:
                for each in [*task.inputs, task.after]:
                    place(each)
                order[task] = None

        for task in sorted(needed, key=lambda task: not task.vets_input):
            place(task)
        return list(order)
