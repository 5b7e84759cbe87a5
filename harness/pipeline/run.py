"""`harness bench`: load, split, plan, run what is not cached, and report."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console

from ..cache.store import Store
from ..data.roles import draw_roles, true_roles
from ..data.split import split
from ..engines.execute import Setback, best_device
from ..engines.in_process import run_in_process
from ..registry import Registry
from ..report.contact_sheet import write_contact_sheet
from ..report.folders import output_folder, private_part
from ..report.progress import Steps
from ..report.text import file_name, warn
from ..report.work import show_work
from ..scoring.ranking import bars_to_a_rank, rank
from ..suite import Suite, load_suite
from . import inputs, results
from .graph import to_run
from .plan import LPIPS, Plan, plan
from .rows import build_row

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
    console: Console | None = None,
) -> dict[str, Any]:
    """Run a suite, write `out`, and return the content of its results.json.

    A dry run writes nothing, and returns no rows. Progress goes to `console`, by default standard
    error. Bad input raises `InputError` before any training; a plugin's fault fails only its rows.
    """
    console = console or Console(stderr=True)
    files, out = [Path(each) for each in plugins], Path(out)
    data, cache, weights = (None if each is None else Path(each) for each in (data, cache, weights))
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
    elsewhere = any(cell.generator.plugin.trained_elsewhere for cell in checked.cells)
    roles = (true_roles if elsewhere else draw_roles)(dataset, checked.split_seed)
    windowed = replace(dataset, window=dataset.window or checked.window)
    parts = split(windowed, roles, checked.split_seed, withhold=not elsewhere)
    if not dry_run:
        output_folder(out)
    pretrained = inputs.pretrained(checked, weights, download=not dry_run)
    for warning in dataset.warnings:
        warn(console, warning)
    for name, cause in pretrained.unavailable.items():
        if name != LPIPS or checked.lpips:
            warn(console, f"{name} is not measured: {cause}")

    planned, device = plan(checked, parts, pretrained.found), best_device()
    tasks = to_run(planned.goals, store)
    count = show_work(console, planned.graph, tasks, in_full=dry_run)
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
    content: dict[str, Any] = {
        "format": results.FORMAT,
        "protocol": results.describe_data(dataset, roles, parts, checked.split_seed)
        | results.describe_suite(checked, pretrained.found),
        "provenance": results.provenance(command, device),
        "balance": None,
        "rows": [],
    }
    if dry_run:
        return content

    setbacks = run_in_process(tasks, store, device, Steps(console, count))
    balance = None if planned.balance.key in setbacks else store.load(planned.balance.key)
    # Under a split that we drew, any difference is chance, and the tests already allow for chance.
    drawn = "control" not in dataset.roles
    comparable = drawn or bool(balance and not balance["differ"])
    rows = [
        build_row(row, checked, parts.is_member, store, setbacks, pretrained.unavailable)
        for row in planned.rows
    ]
    for row in rows:
        row["unranked"] = bars_to_a_rank(row, checked.release, comparable)
    rank(rows)
    content |= {"balance": balance and {**balance, "comparable": comparable}, "rows": rows}
    results.write_json(content, out / "results.json")
    _write_private(out, planned, checked, store, setbacks, dataset.phantom)
    return content


def _write_private(
    out: Path,
    planned: Plan,
    suite: Suite,
    store: Store,
    setbacks: Mapping[str, Setback],
    phantom: bool,
) -> None:
    """A contact sheet of each release, and the tracebacks, which may name files."""
    folder = private_part(out)
    for stale in [*folder.glob("release-*.png"), *folder.glob("failures.txt")]:
        stale.unlink()
    for number, row in enumerate(planned.rows):
        if row.preview.key not in setbacks:
            label = suite.label(row.cell)
            title = f"{label}, seed {row.cell.seed}" + (" (trained on phantoms)" if phantom else "")
            path = folder / f"release-{number:03}-{file_name(label)}.png"
            write_contact_sheet(store.load(row.preview.key)[0], title, path)
    traces = {f"{each.label}\n{each.trace}": None for each in setbacks.values() if each.failed}
    if traces:
        (folder / "failures.txt").write_text("\n".join(traces), encoding="utf-8")
