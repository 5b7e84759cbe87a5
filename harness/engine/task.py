"""Tasks: calls that are planned now, and computed later or found in the cache.

    @stage("sum")
    def total(context: Context, parts: list[int]) -> int: ...

    task = total.task("add them up")([each.output for each in earlier])

The type checker holds each input to the function's signature.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, update_wrapper
from typing import TYPE_CHECKING, Any, Concatenate, Generic, NamedTuple, ParamSpec, cast

from typing_extensions import TypeVar

from ..cache.code import source_digest
from ..cache.digests import key
from ..cache.pretrained import WeightsFile
from ..cache.shelf import Shelved
from ..cache.state import digest
from ..contracts import Context, Plugin, State
from ..contracts.seeds import derive

if TYPE_CHECKING:  # Every task's key holds the code that this file imports.
    from ..cache.origins import Foreign
    from ..suites.method import Method

P = ParamSpec("P")
T = TypeVar("T", covariant=True, default=Any)
V = TypeVar("V")
Plugged = TypeVar("Plugged", bound=Plugin)

DATA = "data"


class Stage(Generic[P, T]):
    """A function whose calls can be tasks. `stage` makes one."""

    def __init__(
        self,
        function: Callable[Concatenate[Context, P], T],
        name: str,
        *,
        cpu_only: bool = False,
        trains: bool = False,
        seeded_as: str = "",
    ) -> None:
        update_wrapper(self, function)
        self.function, self.name, self.seeded_as = function, name, seeded_as or name
        self.cpu_only, self.trains = cpu_only, trains
        self._parameters = list(inspect.signature(function).parameters)[1:]

    def __call__(self, context: Context, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.function(context, *args, **kwargs)

    def task(self, label: str, seed: int = 0, vets_input: bool = False) -> "Callable[P, Task[T]]":
        """Like the function without its context, but a call is only planned."""

        def planned(*args: Any, **kwargs: Any) -> Task[T]:
            arguments = dict(zip(self._parameters, args, strict=False)) | kwargs
            return Task(self, label, arguments, derive(seed, self.seeded_as), vets_input)

        return planned

    @cached_property
    def code(self) -> tuple[str, str]:
        return self.function.__name__, source_digest(self.function.__module__)

    def __reduce__(self) -> str:
        return self.function.__name__


def stage(
    name: str, *, cpu_only: bool = False, trains: bool = False, seeded_as: str = ""
) -> Callable[[Callable[Concatenate[Context, P], V]], Stage[P, V]]:
    """Declare a kind of task. Progress, costs and failures are reported under its `name`.

    One that is `cpu_only` is kept off a worker that holds a GPU, and one that `trains` starts
    early. Seeds derive from the name, so a stage that is renamed stays `seeded_as` before.
    """
    return lambda function: Stage(
        function, name, cpu_only=cpu_only, trains=trains, seeded_as=seeded_as
    )


class Stop(NamedTuple):
    """A place on one training. The tasks of a `lineage` share checkpoints, which are kept."""

    lineage: str
    at: int


@dataclass(eq=False)
class Task(Generic[T]):
    """One call of a stage. An argument may be a task, also inside a list or a tuple."""

    function: Stage[..., T]
    label: str
    arguments: dict[str, Any]
    seed: int = 0
    vets_input: bool = False
    """It opens a user's file, so it runs before any training, and an InputError stops the run."""
    stop: Stop | None = None
    after: "Task | None" = None
    """The stop before, which should run first if it is to run at all."""

    @property
    def output(self) -> T:
        """Stands for the result among the arguments of another task."""
        return cast(T, self)

    @cached_property
    def key(self) -> str:
        """A digest of all that the result depends on."""
        if self.stage == DATA:
            return key(DATA, digest(self.arguments["value"]))
        return key(self.stage, self.function.code, self.seed, self._mapped(_identity))

    @property
    def stage(self) -> str:
        return self.function.name

    @property
    def cpu_only(self) -> bool:
        return self.function.cpu_only

    @property
    def subject(self) -> str:
        """The label without its verb."""
        return self.label.partition(" ")[2]

    @property
    def inputs(self) -> "list[Task]":
        return self._within(Task)

    @property
    def plugins(self) -> list[Plugin]:
        return [each.plugin for each in self._within(_Configured)]

    @property
    def foreign(self) -> "list[Foreign]":
        """The code of those of its plugins that are not built in."""
        return [each.foreign for each in self._within(_Configured) if each.foreign]

    def given(self, result_of: "Callable[[Task], State]") -> dict[str, Any]:
        """The arguments with which to call the function."""

        def value(each: Any) -> Any:
            if isinstance(each, Task):
                return result_of(each)
            return each.plugin if isinstance(each, _Configured) else each

        return self.arguments if self.stage == DATA else self._mapped(value)

    def rewire(self, instead: "Callable[[Task], Task]") -> None:
        """Take each input from an equal task."""
        if self.stage != DATA:
            self.arguments = self._mapped(lambda x: instead(x) if isinstance(x, Task) else x)

    def detached(self) -> "Task[T]":
        """Without the graph behind it, to be sent to another process: inputs are only keys."""

        def cut(each: Any) -> Any:
            if isinstance(each, Task):
                return _known_as(each.key, Task(_itself, "", {}))
            return replace(each, identity=str) if isinstance(each, _Configured) else each

        return _known_as(self.key, replace(self, arguments=self._mapped(cut), after=None))

    def _within(self, kind: type[V]) -> list[V]:
        given = [] if self.stage == DATA else list(self.arguments.values())
        return [each for each in _flat(given) if isinstance(each, kind)]

    def _mapped(self, function: Callable[[Any], Any]) -> dict[str, Any]:
        return {name: mapped(function, value) for name, value in self.arguments.items()}


@stage(DATA)
def _itself(context: Context, value: State) -> State:
    return value


def data(label: str, value: V) -> Task[V]:
    """A root, known by its content."""
    return Task(_itself, label, {"value": value})


@dataclass(frozen=True)
class _Configured:
    plugin: Plugin
    identity: Callable[[], object]
    foreign: "Foreign | None"


def plugin_of(method: "Method[Plugged]", *without: str) -> Plugged:
    """Stands for a plugin among a task's arguments. The key leaves out the parameters named."""
    identity = partial(method.identity, *without)
    return cast(Plugged, _Configured(method.plugin, identity, method.foreign))


def _identity(value: Any) -> Any:
    match value:
        case Task():
            return value.key
        case _Configured():
            return value.identity()
        case WeightsFile() | Shelved():
            return value.digest
    return value


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        build = getattr(value, "_make", type(value))  # A named tuple keeps its names.
        return build(mapped(function, each) for each in value)
    return function(value)


def _flat(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for each in value:
            yield from _flat(each)
    else:
        yield value


def _known_as(key: str, task: Task[V]) -> Task[V]:
    task.key = key
    return task
