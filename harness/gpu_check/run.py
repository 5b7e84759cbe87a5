"""Running each task of the trial on the CPU, and then on the card from the same inputs."""

import math
import re
import tempfile
import traceback
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch

from ..cache.state import as_stored
from ..console.shareable import MOST_CHARACTERS, PLACEHOLDER
from ..console.text import printable
from ..contracts import Context, NotMeasured, State
from ..engine.cost import measured
from ..engine.devices import CPU, best_device, card_is_lost, turn_off_tf32
from ..engine.execute import globally_seeded
from ..engine.task import DATA, Task, stage
from ..errors import InputError
from . import agreement, learning
from .trial import trial

NUDGES = 8
SENSITIVE = "rounding alone changes its result, also on the CPU"
LOST = "the GPU could not be used again after that error"
LOOP = stage("training loop")(learning.error_after_training).task("a small denoiser")()


@dataclass(frozen=True)
class CardOutcome:
    """What became of one task. A training that ends well "ran": its draws differ on a card."""

    stage: str
    plugins: tuple[str, ...]
    """Each as its kind and name."""
    verdict: Literal["agrees", "ran", "differs", "failed", "not checked"]
    difference: float | None = None
    cpu_seconds: float = 0
    card_seconds: float = 0
    card_memory: int = 0
    detail: str = ""
    """It is sent in, so it holds no path."""


class Ran(NamedTuple):
    result: State
    cost: dict[str, Any]
    trained: bool


def check_card(
    pool: int, weights: Path | None, progress: Callable[[int, int], None]
) -> list[CardOutcome]:
    """`InputError` if there is no card that works."""
    if not torch.cuda.device_count():
        why = "CUDA sees none" if torch.version.cuda else "this build of torch has no CUDA"
        raise InputError(f"there is no GPU to check: {why}. All other commands use the CPU")
    if best_device() == CPU:  # It has said why.
        raise InputError("there is no GPU to check, since the one that CUDA sees does not work")
    with tempfile.TemporaryDirectory() as scratch:
        planned = trial(pool, weights, Path(scratch))
        outcomes = list(compare([LOOP, *planned.tasks], progress))
    checked = {name for each in outcomes for name in (each.stage, *each.plugins)}
    wanted = [*(task.stage for task in planned.tasks), *planned.plugins]
    why = LOST if card_is_lost() else "this small benchmark gives it nothing to measure"
    left_out = {name: why for name in wanted if name not in checked} | planned.left_out
    return outcomes + [CardOutcome(x, (), "not checked", detail=why) for x, why in left_out.items()]


def compare(tasks: list[Task], progress: Callable[[int, int], None]) -> Iterator[CardOutcome]:
    """Each task's inputs are the CPU's, so that a difference is the task's own."""
    card = best_device()
    on_cpu: dict[str, Ran] = {}
    errors: dict[str, Exception] = {}

    def inputs(task: Task) -> dict[str, State]:
        return task.given(lambda each: deepcopy(result(each)))

    def result(task: Task) -> State:
        if task.stage == DATA:
            return task.arguments["value"]
        if task.key in errors:
            raise errors[task.key]
        if task.key not in on_cpu:
            try:
                on_cpu[task.key] = _call(task, inputs(task), CPU)
            except Exception as error:
                errors[task.key] = error
                raise
        return on_cpu[task.key].result

    for done, task in enumerate(tasks):
        progress(done, len(tasks))
        where, what = "CPU", (task.stage, tuple(f"{x.kind} {x.name}" for x in task.plugins))
        try:
            result(task)
            where = "GPU"
            cpu = on_cpu[task.key]
            outcome = _judged(task, what[1], cpu, _call(task, inputs(task), card))
            if outcome.verdict == "differs" and _turns_on_rounding(task, result, cpu, outcome):
                outcome = replace(outcome, verdict="ran", detail=SENSITIVE)
            yield outcome
        except Exception as error:  # noqa: BLE001 - finding what fails is the purpose
            if isinstance(error, NotMeasured) and where == "CPU":
                continue
            yield CardOutcome(*what, "failed", detail=f"On the {where}, {_described(error)}")
            if card_is_lost():
                yield CardOutcome("the rest", (), "not checked", detail=LOST)
                return


def _call(task: Task, inputs: dict[str, State], device: torch.device) -> Ran:
    context = Context(task.seed, device)
    if device != CPU:
        turn_off_tf32()
    with measured(device) as cost, globally_seeded(task.seed, device):
        result = task.function(context, **inputs)
    return Ran(as_stored(result), cost, bool(context.trainings) or task.function.trains)


def _judged(task: Task, plugins: tuple[str, ...], cpu: Ran, card: Ran) -> CardOutcome:
    found = agreement.difference(cpu.result, card.result)
    costs = cpu.cost["seconds"], card.cost["seconds"], card.cost["gpu_memory"]
    if cpu.trained and task is not LOOP and not agreement.holds_nan(card.result):
        return CardOutcome(task.stage, plugins, "ran", found, *costs)
    tolerance = learning.TOLERANCE if task is LOOP else agreement.TOLERANCE
    return CardOutcome(
        task.stage, plugins, "agrees" if found <= tolerance else "differs", found, *costs
    )


def _turns_on_rounding(
    task: Task, result: Callable[[Task], State], cpu: Ran, outcome: CardOutcome
) -> bool:
    """Whether the CPU's own result moves when the inputs change only in their last bits.

    A selector that meets a tie takes another path from there, and either path is right.
    """
    if outcome.difference == math.inf:
        return False
    for seed in range(NUDGES if task.inputs else 0):
        nudged = {each: deepcopy(result(each)) for each in task.inputs}
        agreement.nudge(nudged, torch.Generator().manual_seed(seed))
        again = _call(task, task.given(nudged.__getitem__), CPU)
        if agreement.difference(cpu.result, again.result) > agreement.TOLERANCE:
            return True
    return False


def _described(error: Exception) -> str:
    """Its kind, the last line of ours that it passed, and its first line up to any path."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [(frame.f_globals.get("__name__", ""), line) for frame, line in frames]
    module, line = [each for each in places if each[0].startswith("harness")][-1]
    # A path may have spaces in it, so all that follows its start is left out.
    said = re.sub(r"\S*[/\\].*", PLACEHOLDER, printable(str(error).strip().partition("\n")[0]))
    return f"line {line} of {module} raised {type(error).__name__}: {said[:MOST_CHARACTERS]}"
