"""Tasks, each known by a digest of all that it depends on."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..cache import state as states
from ..cache.code import source_digest
from ..cache.digests import key
from ..cache.origins import Foreign
from ..cache.pretrained import WeightsFile
from ..cache.shelf import Shelved
from ..contracts import Plugin, State
from ..contracts.seeds import derive
from ..suites.method import Method
from .placement import CPU_ONLY

DATA = "data"
SEEDED_AS = {"match": "unmask"}
"""A task's seed comes from its stage's name. Stored results were drawn under these names."""


@dataclass(eq=False)
class Task:
    """One call of `function(context, **inputs, **arguments)`, whose result is stored."""

    stage: str
    label: str
    key: str
    function: Callable[..., State]
    inputs: Mapping[str, "Task"] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    foreign: tuple[Foreign, ...] = ()
    """The code of those of its plugins that are not built in."""
    vets_input: bool = False
    """It opens a user's file, so it runs before any training, and an InputError stops the run."""
    lineage: str | None = None
    """Tasks of one lineage are stops on one training. They share checkpoints, which are kept."""
    after: "Task | None" = None
    """The stop before, which should run first if it is to run at all."""

    @property
    def subject(self) -> str:
        """The label without its verb."""
        return self.label.partition(" ")[2]

    @property
    def cpu_only(self) -> bool:
        return self.function in CPU_ONLY

    @property
    def plugins(self) -> list[Plugin]:
        """The plugins that it calls."""
        return [each for each in self.arguments.values() if isinstance(each, Plugin)]

    def detached(self) -> "Task":
        """Without the graph behind it, to be sent to another process: inputs are only keys."""
        inputs = {name: Task("", "", each.key, _given) for name, each in self.inputs.items()}
        return replace(self, inputs=inputs, after=None)


class Graph:
    """Builds each distinct task once."""

    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}
        self._sources: dict[str, str] = {}

    def data(self, label: str, value: State) -> Task:
        """A root, known by its content."""
        task = Task(DATA, label, key(DATA, states.digest(value)), _given, {}, {"value": value})
        return self.tasks.setdefault(task.key, task)

    def add(
        self, stage: str, label: str, function: Callable[..., State], seed: int = 0, /, **given: Any
    ) -> Task:
        """A task on other tasks' results, on methods, on weights files and on plain values."""
        inputs = {name: value for name, value in given.items() if isinstance(value, Task)}
        arguments = {
            name: value.plugin if isinstance(value, Method | Fitting) else value
            for name, value in given.items()
            if name not in inputs
        }
        found = self.key(stage, function, seed, given)
        methods = (each.method if isinstance(each, Fitting) else each for each in given.values())
        foreign = tuple(m.foreign for m in methods if isinstance(m, Method) and m.foreign)
        drawn = derive(seed, SEEDED_AS.get(stage, stage))
        task = Task(stage, label, found, function, inputs, arguments, drawn, foreign)
        return self.tasks.setdefault(found, task)

    def key(
        self, stage: str, function: Callable[..., State], seed: int, given: dict[str, Any]
    ) -> str:
        module = function.__module__
        if module not in self._sources:
            self._sources[module] = source_digest(module)
        identities = {name: _identity(value) for name, value in given.items()}
        return key(stage, function.__name__, self._sources[module], seed, identities)


@dataclass(frozen=True)
class Fitting:
    """A method as `fit` sees it: without the parameters that only matter afterwards."""

    method: Method[Any]
    also_without: tuple[str, ...] = ()

    @property
    def plugin(self) -> Any:
        return self.method.plugin


def to_run(goals: Iterable[Task], stored: Container[str]) -> list[Task]:
    """The tasks without which the goals cannot be had, each after those that it waits for."""
    needed: dict[Task, None] = {}

    def need(task: Task) -> None:
        if task not in needed and task.key not in stored:
            for each in task.inputs.values():
                need(each)
            needed[task] = None

    for goal in goals:
        need(goal)
    order: dict[Task, None] = {}

    def place(task: Task) -> None:
        if task in needed and task not in order:
            for each in [*task.inputs.values(), *([task.after] if task.after else [])]:
                place(each)
            order[task] = None

    for task in sorted(needed, key=lambda task: not task.vets_input):
        place(task)
    return list(order)


def _identity(value: Any) -> Any:
    match value:
        case Task():
            return value.key
        case Method():
            return value.identity()
        case Fitting(method, also_without):
            return method.identity(*method.after_fit, *also_without)
        case WeightsFile() | Shelved():
            return value.digest
    return value


def _given(context: object, value: State) -> State:
    return value
