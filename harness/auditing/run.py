"""`harness audit`: the benchmark's attacks on a ready set of images, and one verdict."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from ..benchmarking.description import describe_data, describe_split, provenance
from ..cache.files import write_json
from ..cache.state import digest
from ..cache.store import Store
from ..console.progress import Steps
from ..console.shareable import shareable
from ..console.text import plain, warn
from ..data.comparison import in_channels_of, plain_differences
from ..data.dataset import NOT_PATIENT_LEVEL
from ..data.load import load
from ..data.options import READING, ReadingOptions
from ..data.roles import true_roles
from ..data.split import split
from ..data.window import parse_window
from ..errors import InputError
from ..publishing.folders import PRIVATE, check_output, claimed, keep_earlier
from ..results.first_release import DECLARATIONS
from ..results.scores import standard_attacks
from ..scoring.permutation import joint_p_value
from ..stages.generate import Pool
from ..suites.settings import DEFAULTS
from ..tasks.computation import Computation
from ..tasks.graph import Graph, Task
from . import pages
from .patients import load_patients
from .plan import audit_attacks, declarations_of, plan_audit
from .review import review
from .verdict import decide, tests_hold

FORMAT = 1
SIDE = 128
# Enough to compute on. A verdict of none-found takes more: see `results.risk`.
LEAST = {"train": 2, "control": 2, "reference": 1}
LEAST_IN_ALL = 8
SHARED, REVIEW = ("audit.json", "report.html"), "review.html"

Location = str | Path


def audit(
    train: Location,
    control: Location,
    synthetic: Location,
    out: Location,
    *,
    reference: Location | None = None,
    cache: Location | None = None,
    seed: int = 0,
    window: str | None = None,
    patient_pattern: str | None = None,
    columns: str | None = None,
    array: str | None = None,
    axes: str | None = None,
    encoder_steps: int | None = None,
    console: Console | None = None,
) -> dict[str, Any]:
    """Judge the `synthetic` images, write the report to `out`, and return audit.json's content.

    Progress goes to `console`, by default standard error. Bad input raises `InputError`.
    """
    console, out = console or Console(stderr=True), Path(out)
    given = {"train": train, "control": control, "reference": reference}
    paths = {name: Path(path) for name, path in given.items() if path is not None}
    steps = DEFAULTS["encoder_steps"] if encoder_steps is None else encoder_steps
    if steps < 1:
        raise InputError("encoder_steps must be above 0")
    check_output(out, *SHARED)
    store, wanted, reading = Store(cache), parse_window(window or "auto"), Steps(console)
    store.require_locks()
    told = ReadingOptions(columns or "", array or "", axes or "")
    real = load_patients(paths, SIDE, wanted, patient_pattern or "", store, reading, told)
    for warning in real.warnings:
        warn(console, warning)
    roles = true_roles(real, seed, LEAST)
    if real.patients < LEAST_IN_ALL:
        raise InputError(f"{real.source}: too few patients. An audit needs {LEAST_IN_ALL} in all")
    with reading("read the synthetic images") as progress:
        made = load(
            Path(synthetic),
            SIDE,
            window=real.window,
            synthetic=True,
            store=store,
            progress=progress,
            options=replace(told, array=""),  # The other arrays would leave unexamined.
        )
    # Whatever is in the corners leaves the hospital too, so nothing is masked.
    parts = split(real, roles, seed, withhold=False, mask=None)
    differences = plain_differences(parts.training.members.pixels, made.images.pixels)
    unread = [f"{made.skipped} files are not images, and were not audited"] if made.skipped else []
    notes = [f"{synthetic}: {text}" for text in [*made.warnings, *unread]]
    for warning in [*notes, *differences]:
        warn(console, warning)
    options = {"--window": window, "--patient-pattern": patient_pattern and "<pattern>"}
    options |= {f"--{name}": shareable(value) for name, value in told.given.items()}
    command = ["audit", *(f"--{name} <{name}>" for name in [*paths, "synthetic", "out"])]
    command += [f"{name} {value}" for name, value in options.items() if value]
    command += [f"--seed {seed} --encoder-steps {steps}"]
    declarations = declarations_of(audit_attacks())
    pixels = in_channels_of(made.images.pixels, real.images.shape[0])
    graph, goals = plan_audit(parts, Pool(pixels, None, {}), steps, seed)
    with claimed(out, *SHARED):
        _set_earlier_audit_aside(out, console)
        computation = _computed(graph, goals, store, console)
        found = {name: computation.values[task.key] for name, task in goals.items()}
        statistics = np.concatenate([found[name].statistics for name in declarations])
        measured = {
            "attacks": {name: found[name].public for name in declarations},
            "p_value": joint_p_value(statistics, parts.is_member.numpy()),
            "duplicates": found["copies"]["train"] + found["copies"]["dev"],
            "duplicates_of": found["copies"],
            "balance": found["balance"],
            "planted": found["planted"],
            "flattened": real.flattened + made.flattened,
            "synthetic": {
                "digest": digest(made.images.pixels),
                "images": len(pixels),
                "skipped_files": made.skipped,
                "window": made.window and vars(made.window),
                "differences": differences,
            },
            "protocol": {
                "data": describe_data(real).stored(),
                "split": describe_split(roles, parts, seed).stored(),
                "declarations": {name: each.stored() for name, each in declarations.items()},
                "reading": {"version": READING, "doubts": list(real.doubts)},
                "size": SIDE,
                "encoder_steps": steps,
            },
        }
        content = _judged(measured, provenance(command, computation.headers).stored())
        leaks = standard_attacks(declarations)
        found |= {leak: found[name] for leak, name in leaks.items()}
        shown = review(real, made, parts, found)
        pages.write(REVIEW, out / PRIVATE / REVIEW, audit=content, **shown)
        pages.write("report.html", out / "report.html", audit=content, leaks=leaks)
        write_json(content, out / "audit.json")
    return content


def _set_earlier_audit_aside(out: Path, console: Console) -> None:
    """A run that is cut short must not leave another set's verdict standing."""
    shared = [path for name in SHARED if (path := out / name).exists()]
    if shared:
        kept = keep_earlier(out, shared, (out / PRIVATE).glob(REVIEW))
        console.print(plain(f"The audit that was in {out} is kept in {kept}"), soft_wrap=True)
    for path in shared:
        path.unlink()


def _computed(graph: Graph, goals: dict[str, Task], store: Store, console: Console) -> Computation:
    computation = Computation(graph, goals.values(), store)
    computation.run(console)
    for failure in computation.failures.values():
        said = failure.details.strip().rpartition("\n")[2] or failure.cause
        raise InputError(f"no verdict: {failure.label} failed: {said}")
    return computation


def _judged(measured: dict[str, Any], made_by: dict[str, Any]) -> dict[str, Any]:
    """The content of audit.json."""
    verdict, reasons = decide(measured)
    # The format has the attack on weights too, which an audit cannot run.
    on_weights = standard_attacks(DECLARATIONS)["L4"]
    return {
        "format": FORMAT,
        "verdict": verdict,
        "reasons": [reason._asdict() for reason in reasons],
        "warnings": [] if measured["protocol"]["data"]["patient_level"] else [NOT_PATIENT_LEVEL],
        "tests_hold": tests_hold(measured),
        **measured,
        "attacks": {**measured["attacks"], on_weights: None},
        "not_measured": {f"attacks.{on_weights}": "an audit has the images, and not the model"},
        "provenance": made_by,
    }
