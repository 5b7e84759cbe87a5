"""About how long each task takes, before any has run. The rates are in costs.toml."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..contracts import Generator, ImageSet, Plugin
from .task import Task

SAMPLING = "sample_pool"
PASSES_PER_STEP, ADAPTIVE_PASSES = {"euler": 1, "midpoint": 2, "rk4": 4}, 60
GAIN_OF_THREADS = 0.6
"""The power of their number by which they shorten a task."""


@cache
def _rates() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Costs:
    """`amounts` has the images' "side", and how many are "real", of "members" and in a "pool"."""

    amounts: Mapping[str, float]
    threads: int = 1

    def __call__(self, task: Task) -> float | None:
        """In seconds on a CPU. None if it trains or samples a plugin whose cost is unknown."""
        seconds = self._on_one_thread(task)
        if seconds is not None and task.after:
            seconds -= self._on_one_thread(task.after) or 0
        return None if seconds is None else seconds / self.threads**GAIN_OF_THREADS

    def _on_one_thread(self, task: Task) -> float | None:
        name, rates = task.function.code[0], _rates()
        plugin, maker = next(iter(task.plugins), None), _generator_behind(task)
        product = rates["plugins"].get(plugin.name if plugin else "", {}).get(name)
        if task.arguments.get("trunk"):
            name += "_with_lpips"
        if product is None and name not in rates["tasks"]:
            is_long = task.function.trains or name == SAMPLING
            return None if is_long else 0.0
        amounts = {"pixels": self.amounts["side"] ** 2, **self.amounts}
        given: dict[str, Any] = {**task.arguments, **amounts, **_sizes_of(task)}
        if "pass" in (product := rates["tasks"][name] if product is None else product):
            network = rates["plugins"].get(maker.name if maker else "", {}).get("pass")
            if network is None:
                return 0.0 if maker and maker.control else None
            given["pass"] = _multiplied(network, given, maker)
        if "solving" in product:
            each = PASSES_PER_STEP.get(getattr(plugin, "solver", ""))
            given["solving"] = each * getattr(plugin, "steps", 1) if each else ADAPTIVE_PASSES
        return _multiplied(product, given, plugin)


def _multiplied(factors: Sequence[Any], given: Mapping[str, Any], plugin: Plugin | None) -> float:
    """A factor is a number, or the name of one. A plugin of the user's may lack it."""
    values = (given.get(x, getattr(plugin, x, 1)) if isinstance(x, str) else x for x in factors)
    return float(math.prod(x for x in values if isinstance(x, int | float)))


def _generator_behind(task: Task) -> Generator | None:
    own = (x for near in (task, *task.inputs) for x in near.plugins if isinstance(x, Generator))
    return next(own, None)


def _sizes_of(task: Task) -> dict[str, int]:
    """The pool that it makes or is given, and how many "images" it is given, of whichever kind."""
    for near in (task, *task.inputs):
        if isinstance(count := near.arguments.get("count"), int) and near.plugins:
            return {"pool": count, "images": count}
    given = (near.arguments.get("value") for near in task.inputs)
    return next(({"images": len(x)} for x in given if isinstance(x, ImageSet)), {})
