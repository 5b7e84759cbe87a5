"""The tasks of a small benchmark on phantoms, in which every built-in plugin has a part."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w
import torch

from ..benchmarking.inputs import pretrained
from ..benchmarking.methods import Methods
from ..benchmarking.plan import plan
from ..benchmarking.splitting import folds_for
from ..conformance.run import parameters_for_checks
from ..contracts import Generator, Plugin
from ..data.dataset import Dataset
from ..data.phantoms import phantoms
from ..engine.graph import Graph
from ..engine.task import DATA, Task
from ..measures.realism import LPIPS
from ..suites.declarations import missing_packages
from ..suites.registry import Registry
from ..suites.settings import LEAST_FOLDS_FOR_SHADOWS
from ..suites.suite import Suite, load_suite

SIDE, PATIENTS, SLICES = 32, 24, 4
STEPS = 3
KINDS = "generator", "gate", "selector", "attack", "space"


@dataclass(frozen=True)
class CardTrial:
    """One task for each use of a stage with a plugin, and what had to be left out."""

    tasks: list[Task]
    plugins: list[str]
    left_out: dict[str, str]


def trial(pool: int, weights: Path | None, scratch: Path) -> CardTrial:
    """The files that some plugins need are written to `scratch`, which must outlive the tasks."""
    registry = Registry(packages=False)
    entries, left_out = dict[type[Plugin], dict[str, Any]](), {}
    for (kind, name), each in registry.plugins.items():
        if kind not in KINDS:
            continue
        if missing_packages(each.cls):
            left_out[f"{kind} {name}"] = "its packages are not installed"
            continue
        (folder := scratch / f"{kind}-{name}").mkdir()
        given = parameters_for_checks(each.cls, each.cls.for_checks, folder)
        paths = {key: str(value) for key, value in given.items() if isinstance(value, Path)}
        entries[each.cls] = {"name": name, **given, **paths}

    tasks: dict[str, Task] = {}
    for table, dataset in _suites(entries, pool):
        (scratch / "suite.toml").write_text(tomli_w.dumps(table), encoding="utf-8")
        suite = load_suite(scratch / "suite.toml", registry)
        for task in _planned(suite, dataset, weights, left_out):
            if task.stage != DATA and not task.cpu_only:
                tasks.setdefault(_use(task, dataset), task)
    return CardTrial(list(tasks.values()), [f"{x.kind} {x.name}" for x in entries], left_out)


def _suites(
    entries: dict[type[Plugin], dict[str, Any]], pool: int
) -> Iterator[tuple[dict[str, Any], Dataset]]:
    """Models that were trained elsewhere need their true roles, and shadow models need folds."""
    of = {kind: [entry for cls, entry in entries.items() if cls.kind == kind] for kind in KINDS}
    generators = {cls: entry for cls, entry in entries.items() if issubclass(cls, Generator)}
    trained = [x for cls, x in generators.items() if not (cls.trained_elsewhere or cls.control)]
    controls = [entry for cls, entry in generators.items() if cls.control]
    elsewhere = [entry for cls, entry in generators.items() if cls.trained_elsewhere]
    steps = dict.fromkeys(("encoder_steps", "segmenter_steps", "classifier_steps"), STEPS)
    plain = {
        "size": SIDE,
        "pool": pool,
        "release": pool // 2,
        "spaces": [],
        "lpips": False,
        **steps,
    }
    drawn, attacks = phantoms(SIDE, PATIENTS, SLICES), {"attacks": of["attack"]}

    matrix = {"generators": controls[:1], "gates": of["gate"], "selectors": of["selector"]}
    matrix |= {"defences": trained, "controls": controls, **attacks}
    measured = {"folds": LEAST_FOLDS_FOR_SHADOWS, "spaces": of["space"], "lpips": "vgg"}
    yield {**plain, **measured, "matrix": matrix}, drawn

    roles = ("train", "train", "control", "reference", "train", "control", "train", "dev")
    given = replace(drawn, roles=tuple(roles[n % len(roles)] for n in range(PATIENTS)))
    yield {**plain, "encoder_steps": 0, "matrix": {"defences": elsewhere, **attacks}}, given

    images = replace(drawn.images, classes=torch.arange(len(drawn.images)) % 2)
    labelled = replace(drawn, images=images, class_names=("even", "odd"))
    matrix = {"defences": [*controls[:1], *trained], **attacks}
    yield {**plain, "scoring": 1, "matrix": matrix}, labelled


def _planned(
    suite: Suite, dataset: Dataset, weights: Path | None, left_out: dict[str, str]
) -> list[Task]:
    at_hand = pretrained(suite, weights, download=False)
    for name in at_hand.unavailable if suite.spaces else ():
        left_out[name if name == LPIPS else f"space {name}"] = "its weights are not on this machine"
    planned = plan(Methods(suite), folds_for(suite, dataset), at_hand)
    return list(Graph(planned.goals).tasks.values())


def _use(task: Task, dataset: Dataset) -> str:
    """Equal for tasks that run the same code. Classes change only what generators do."""
    told = dataset.class_names and any(isinstance(each, Generator) for each in task.plugins)
    plugins = [(each.kind, each.name) for each in task.plugins]
    shortlister = task.inputs[0].arguments if task.stage == "match" else {}
    search = shortlister.get("steps"), shortlister.get("poses")
    return repr((task.function.code, plugins, bool(told), search))
