"""`harness audit`: every search and attack on a ready set of images, and one verdict."""

import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rich.console import Console

from ..benchmarking.description import describe_data, describe_split, provenance
from ..cache.files import write_json
from ..cache.shelf import Shelf
from ..cache.store import Store
from ..console.progress import Steps
from ..console.shareable import MOST_CHARACTERS, shareable
from ..console.text import plain, warn
from ..contracts import Window
from ..data.comparison import plain_differences
from ..data.dataset import NOT_PATIENT_LEVEL
from ..data.options import READING, ReadingOptions
from ..data.roles import given_roles, true_roles
from ..data.split import split
from ..data.window import parse_window
from ..errors import InputError
from ..publishing.folders import PRIVATE, check_output, claimed, keep_earlier
from ..results.first_release import DECLARATIONS
from ..results.scores import standard_attacks
from ..tasks.computation import Computation
from ..tasks.graph import Graph, Task
from . import pages
from .contents.inventory import take_inventory
from .identifiers.known import known_identifiers
from .identifiers.search import find_mentions
from .lists import HEADINGS, lists_of, write_lists
from .matches import matches_of
from .measured import compare_with_controls, count_findings, describe_synthetic
from .originals import cuts_of, originals_of
from .outlook import outlook
from .patients import load_patients
from .plan import Case, audit_attacks, declarations_of, piece_attack, plan_audit
from .review import review
from .sizes import files_in, reduced, side_for
from .verdict import copied_at_most, decide, tests_hold

FORMAT = 1
# Enough to compute on. A verdict of none-found takes more: see `results.risk`.
LEAST = {"train": 2, "control": 2, "reference": 1}
LEAST_IN_ALL = 8
SHARED, REVIEW = ("audit.json", "report.html"), "review.html"
LABEL_MAPS = (
    "the set holds label maps (segmentation masks), which were not compared with real ones. A real "
    "patient's mask gives that patient away"
)

Location = str | Path


def audit(
    train: Location,
    control: Location | None = None,
    synthetic: Location | None = None,
    out: Location | None = None,
    *,
    reference: Location | None = None,
    project: str = "",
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

    Without `control` it looks only for copies, pieces and identifiers, and never clears a set.
    Progress goes to `console`, by default standard error. Bad input raises `InputError`.
    """
    if synthetic is None or out is None:
        raise TypeError("audit() needs `synthetic` and `out`")
    console, synthetic, out = console or Console(stderr=True), Path(synthetic), Path(out)
    given = {"train": train, "control": control, "reference": reference}
    paths = {name: Path(path) for name, path in given.items() if path is not None}
    _check(synthetic, out, cache, encoder_steps, project)
    store, wanted, reading = Store(cache), parse_window(window or "auto"), Steps(console)
    store.require_locks()
    told = ReadingOptions(columns or "", array or "", axes or "")
    case = read_case(paths, synthetic, wanted, patient_pattern or "", told, seed, store, console)
    with reading("look for the real patients' identifiers") as progress:
        known = known_identifiers(case.real, paths.values(), told, progress)
        mentions = find_mentions(case.made.files, known)
    console.print(plain(" ".join(outlook(case))))
    steps = case.encoder_steps if encoder_steps is None else encoder_steps
    options = {"--window": window, "--patient-pattern": patient_pattern and "<pattern>"}
    options |= {f"--{name}": shareable(value) for name, value in told.given.items()}
    command = ["audit", *(f"--{name} <{name}>" for name in [*paths, "synthetic", "out"])]
    command += [f"{name} {value}" for name, value in options.items() if value]
    command += [f"--seed {seed} --encoder-steps {steps}"]
    graph, goals = plan_audit(case, steps, seed)
    with claimed(out, *SHARED):
        _set_earlier_audit_aside(out, console)
        computation = computed(graph, goals, store, console)
        found = {name: computation.values[task.key] for name, task in goals.items()}
        matches, protocol = matches_of(case, found), protocol_of(case, told, steps, seed)
        measured = {
            **compare_with_controls(case, found, list(protocol["declarations"])),
            **count_findings(case, found, matches, mentions),
            "synthetic": describe_synthetic(case),
            "protocol": protocol,
        }
        content = _judged(measured, project, provenance(command, computation.headers).stored())
        lists = lists_of(case, matches, mentions)
        write_lists(lists, out / PRIVATE)
        shown = review(case, matches, found)
        pages.write(REVIEW, out / PRIVATE / REVIEW, audit=content, lists=lists, **shown)
        pages.write("report.html", out / "report.html", audit=content)
        write_json(content, out / "audit.json")
    return content


def _check(
    synthetic: Path, out: Path, cache: Location | None, steps: int | None, project: str
) -> None:
    if steps is not None and steps < 0:
        raise InputError("--encoder-steps cannot be negative")
    if len(project) > MOST_CHARACTERS:
        raise InputError(f"the project's name is past the limit of {MOST_CHARACTERS} characters")
    if not synthetic.exists():
        raise InputError(f"{synthetic}: no such file or folder")
    for folder in (out, Store(cache, read_only=True).folder):
        if Path(os.path.realpath(folder)).is_relative_to(synthetic.resolve()):
            raise InputError(
                f"{folder}: it lies inside the synthetic set, so real images would leave with "
                "that set. Choose a folder outside it"
            )
    check_output(out, *SHARED)


def read_case(
    paths: Mapping[str, Path],
    synthetic: Path,
    window: Window | None,
    pattern: str,
    options: ReadingOptions,
    seed: int,
    store: Store,
    console: Console,
) -> Case:
    """Read both sides, and show what is odd about them."""
    reading, shelf = Steps(console), Shelf(store.folder)
    side = side_for(files_in([*paths.values(), synthetic]))
    real = load_patients(paths, side, window, pattern, store, reading, options, shelf)
    for warning in real.warnings:
        warn(console, warning)
    roles = true_roles(real, seed, LEAST) if "control" in paths else given_roles(real)
    if real.patients < LEAST_IN_ALL:
        raise InputError(f"{real.source}: too few patients. An audit needs {LEAST_IN_ALL} in all")
    with reading("read the synthetic files") as progress, store.scratch() as scratch:
        told = replace(options, array="")  # That option names an array of the real sets.
        made = take_inventory(synthetic, side, real.window, told, scratch, progress, shelf)
    # Only now is it known how many images the files hold.
    side = side_for((len(real.images) + len(made.pixels)) * real.images.shape[0])
    real = replace(real, images=replace(real.images, pixels=reduced(real.images.pixels, side)))
    made = replace(made, pixels=reduced(made.pixels, side))
    # Whatever is in the corners leaves the hospital too, so nothing is masked.
    parts = split(real, roles, seed, withhold=False, mask=None)
    notes = [f"{synthetic}: {text}" for text in made.warnings]
    for warning in [*notes, *plain_differences(parts.training.members.pixels, made.pixels)]:
        warn(console, warning)
    originals = originals_of(real)
    return Case(real, roles, parts, originals, cuts_of(real, originals, shelf), made)


def protocol_of(case: Case, options: ReadingOptions, steps: int, seed: int) -> dict[str, Any]:
    for_pieces = piece_attack()
    declarations = declarations_of({**audit_attacks(), for_pieces.name: for_pieces})
    doubts, columns = list(case.real.doubts), shareable(options.columns)
    return {
        "data": describe_data(case.real).stored(),
        "split": describe_split(case.roles, case.split, seed).stored(),
        "declarations": {name: each.stored() for name, each in declarations.items()},
        "reading": {"version": READING, "doubts": doubts, "columns": columns},
        "size": case.real.images.shape[-1],
        "size_for_pieces": max(max(each.kept.shape) for each in case.originals),
        "other_planes": len(case.cuts),
        "encoder_steps": steps,
    }


def _set_earlier_audit_aside(out: Path, console: Console) -> None:
    """A run that is cut short must not leave another set's verdict standing."""
    shared = [path for name in SHARED if (path := out / name).exists()]
    private = [path for name in (REVIEW, *HEADINGS) if (path := out / PRIVATE / name).exists()]
    if shared:
        kept = keep_earlier(out, shared, private)
        console.print(plain(f"The audit that was in {out} is kept in {kept}"), soft_wrap=True)
    for path in shared:
        path.unlink()


def computed(graph: Graph, goals: dict[str, Task], store: Store, console: Console) -> Computation:
    computation = Computation(graph, goals.values(), store)
    computation.run(console)
    for failure in computation.failures.values():
        said = failure.details.strip().rpartition("\n")[2] or failure.cause
        raise InputError(f'there is no verdict, since the step "{failure.label}" failed: {said}')
    return computation


def _judged(measured: dict[str, Any], project: str, made_by: dict[str, Any]) -> dict[str, Any]:
    """The content of audit.json."""
    verdict, reasons = decide(measured)
    warnings = [] if measured["protocol"]["data"]["patient_level"] else [NOT_PATIENT_LEVEL]
    # The format has the attack on weights too, which an audit cannot run.
    on_weights = standard_attacks(DECLARATIONS)["L4"]
    untested = [f"attacks.{name}" for name, each in measured["attacks"].items() if each is None]
    untested += [name for name in ("p_value", "balance") if measured[name] is None]
    return {
        "format": FORMAT,
        "verdict": verdict,
        "reasons": [reason._asdict() for reason in reasons],
        "warnings": warnings + [LABEL_MAPS] * bool(measured["synthetic"]["label_maps"]),
        "project": project,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "tests_hold": tests_hold(measured),
        **measured,
        "copied_at_most": copied_at_most(measured),
        "attacks": {**measured["attacks"], on_weights: None},
        "not_measured": {
            **dict.fromkeys(untested, "there are no control patients"),
            f"attacks.{on_weights}": "an audit has the images, and not the model",
        },
        "provenance": made_by,
    }
