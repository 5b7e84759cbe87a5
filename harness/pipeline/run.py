"""`harness bench`: load, split, plan, run what is not cached, and report."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from ..cache.store import Store
from ..engines.engine import Engine
from ..publishing.files import check_ours
from ..publishing.run import publish_run
from ..registry import Registry
from ..report.folders import output_folder
from ..report.progress import Steps
from ..report.text import warn
from ..report.work import show_work
from ..schema import FORMAT
from ..suite import load_suite
from . import inputs, results
from .compute import Computation
from .graph import to_run
from .guarantees import voiding_gates
from .ledger import Ledger
from .plan import LPIPS, plan
from .private import write_private
from .splitting import split_for

Location = str | Path


def bench(
    suite: Location = "quick",
    *,
    data: Location | None = None,
    out: Location = "harness-results",
    cache: Location | None = None,
    plugins: Iterable[Location] = (),
    seed: int | None = None,
    dry_run: bool = False,
    weights: Location | None = None,
    window: str | None = None,
    patient_pattern: str | None = None,
    workers: int | None = None,
    gpus: Sequence[int] = (),
    scheduler: Any = None,
    time_limit: float | None = None,
    isolation: bool = True,
    console: Console | None = None,
) -> dict[str, Any]:
    """Run a suite, write `out`, and return the content of its results.json.

    A dry run writes nothing, and returns no rows. Progress goes to `console`, by default standard
    error. Bad input raises `InputError` before any training; a plugin's fault fails only its rows.
    `scheduler` is an address, or a Dask cluster such as dask-jobqueue's.
    """
    console = console or Console(stderr=True)
    files, out = [Path(each) for each in plugins], Path(out)
    data, cache, weights = (None if each is None else Path(each) for each in (data, cache, weights))
    engine = Engine(files, workers, tuple(gpus), scheduler, time_limit, isolation)
    given = {
        "seeds": seed,
        "split_seed": seed,
        "window": window,
        "patient_pattern": patient_pattern,
    }
    overrides = {name: value for name, value in given.items() if value is not None}
    checked = load_suite(suite, Registry(files), overrides)
    store = Store(cache, read_only=dry_run)

    reading = checked.size, checked.window, checked.patient_pattern
    dataset = inputs.real_images(data, *reading, store, Steps(console))
    roles, parts, blind = split_for(checked, dataset)
    if not dry_run:
        check_ours(output_folder(out))
    pretrained = inputs.pretrained(checked, weights, download=not dry_run)
    for warning in [*dataset.warnings, *voiding_gates(checked.cells)]:
        warn(console, warning)
    for name, cause in pretrained.unavailable.items():
        if name != LPIPS or checked.lpips:
            warn(console, f"{name} is not measured: {cause}")

    planned = plan(checked, parts, blind, pretrained.found, pretrained.for_training)
    command = ["bench", "<suite>" if checked.name == "custom" else checked.name]
    command += ["--plugin <plugin>"] * len(files)
    options = {
        "--data": data and "<data>",
        "--weights": weights and "<weights>",
        "--seed": seed,
        "--window": window,
        "--patient-pattern": patient_pattern and "<pattern>",
    }
    command += [f"{name} {value}" for name, value in options.items() if value is not None]
    head = {
        "format": FORMAT,
        "protocol": results.describe_data(dataset, roles, parts, checked.split_seed)
        | results.describe_suite(checked, pretrained.found),
        "provenance": results.provenance(command),
    }
    if dry_run:
        tasks = to_run([*planned.goals, *planned.kept], store)
        show_work(console, planned.graph, tasks, in_full=True)
        return {**head, "balance": None, "baselines": [], "rows": []}

    computation = Computation(planned.graph, planned.goals, store, planned.kept)
    drawn = "control" not in dataset.roles
    ledger = Ledger(
        head, checked, planned, computation, parts.is_member, pretrained.unavailable, drawn, out
    )
    try:
        computation.run(console, engine, ledger.tick)
    except KeyboardInterrupt:
        ledger.tick(now=True)
        console.print("Stopped. Finished work is kept, and the same command goes on from here.")
        raise
    content = ledger.write()
    write_private(out, planned, checked, computation, dataset.phantom)
    publish_run(content, out)
    return content
