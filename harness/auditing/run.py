"""`harness audit`: every search and attack on a ready set of images, and one verdict."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console

from ..benchmarking.description import describe_data, describe_split, provenance
from ..cache.files import write_json
from ..cache.store import Store
from ..console.shareable import MOST_CHARACTERS, shareable
from ..console.text import plain
from ..copies.search import SearchMethod
from ..data.dataset import NOT_PATIENT_LEVEL
from ..data.options import READING, ReadingOptions
from ..data.window import parse_window
from ..engine.computation import Computation
from ..engine.engine import Engine
from ..engine.task import Task
from ..errors import InputError
from ..publishing.folders import (
    check_output,
    check_shareable,
    claimed,
    keep_earlier,
    lies_in,
    private_of,
)
from ..results.audit import Audit, Audited, AuditedModel, AuditProtocol, AuditReading
from ..results.first_release import DECLARATIONS
from ..results.model import FORMAT, Declaration, Provenance
from ..results.risk import assess, most_copied
from ..results.scores import standard_attacks
from ..suites.declarations import declaration
from ..suites.registry import Registry
from ..suites.settings import DEFAULTS
from ..suites.single_model import single_model_attacks
from . import pages
from .case import Case
from .contents.files import File
from .identifiers.search import find_mentions
from .lists import HEADINGS, lists_of, write_lists
from .matches import matches_of
from .measured import audited
from .outlook import outlook
from .plan import plan_audit
from .review import review
from .sides import ReadingChoices, Sides
from .verdict import decide
from .weights import model_named, open_model

SHARED, REVIEW = ("audit.json", "report.html"), "review.html"


def audit(
    train: str | Path,
    control: str | Path | None = None,
    synthetic: str | Path | None = None,
    out: str | Path | None = None,
    *,
    reference: str | Path | None = None,
    model: str | None = None,
    plugins: Iterable[str | Path] = (),
    project: str = "",
    cache: str | Path | None = None,
    seed: int = 0,
    window: str | None = None,
    patient_pattern: str | None = None,
    columns: str | None = None,
    array: str | None = None,
    axes: str | None = None,
    one_per_patient: bool = False,
    encoder_steps: int | None = None,
    console: Console | None = None,
) -> dict[str, Any]:
    """Judge the `synthetic` images, write the report to `out`, and return audit.json's content.

    Without `control` it looks only for copies, pieces and identifiers, and never clears a set.
    `model` names weights that would leave with the images, as in "diffusers path=my-model", and
    `plugins` are files that may define its generator.
    Progress goes to `console`, by default standard error. Bad input raises `InputError`.
    """
    if synthetic is None or out is None:
        raise TypeError("audit() needs `synthetic` and `out`")
    console, synthetic, out = console or Console(stderr=True), Path(synthetic), Path(out)
    given = {"train": train, "control": control, "reference": reference}
    paths = {name: Path(path) for name, path in given.items() if path is not None}
    cache_folder = Store(cache, read_only=True).folder
    _check(paths, synthetic, out, cache_folder, encoder_steps, project)
    engine = Engine([Path(each) for each in plugins])
    generator = None if model is None else model_named(model, Registry(engine.plugin_files))
    if generator:
        if control is None:
            raise InputError("--model needs --control, since weights are judged against controls")
        check_shareable(out, cache_folder, *generator.paths)
    told = ReadingOptions(columns or "", array or "", axes or "")
    reading = ReadingChoices(
        parse_window(window or "auto"), patient_pattern or "", told, one_per_patient
    )
    options = {"--window": window, "--patient-pattern": patient_pattern and "<pattern>"}
    options |= {"--model": model and "<model>"}
    options |= {f"--{name}": shareable(value) for name, value in told.given.items()}
    command = ["audit", *(f"--{name} <{name}>" for name in [*paths, "synthetic", "out"])]
    command += [f"{name} {value}" for name, value in options.items() if value]
    command += ["--one-per-patient"] * one_per_patient
    with claimed(out, *SHARED):
        _set_earlier_audit_aside(out, console)
        store, private = Store(cache), private_of(out)
        store.require_locks()
        sides = Sides(paths, synthetic, reading, [out, private, store.folder])
        case, known = sides.read(seed, store, console)
        if find_mentions([File(project, Path())], known):
            raise InputError(
                "--project seems to hold a real patient's id, name or date, and would be printed "
                "on the report. Give another name"
            )
        mentions = find_mentions(case.made.files, known)
        console.print(plain(" ".join(outlook(case))))
        method = SearchMethod.of(len(case.in_planes), encoder_steps)
        command += [f"--seed {seed} --encoder-steps {method.encoder_steps}"]
        compute = partial(computed, store=store, console=console, engine=engine)
        read = partial(sides.real_at, store=store, console=console)
        trained, described = (
            open_model(generator, case, read, compute, seed) if generator else (None, None)
        )
        tasks = plan_audit(case, method, seed, trained)
        done = compute(tasks.goals)
        found, case = tasks.discovered(done), sides.checked_again(case)
        matches, protocol = (
            matches_of(case, found),
            protocol_of(case, told, method, seed, described),
        )
        measured = audited(case, found, matches, mentions, protocol)
        judged = _judged(measured, project, provenance(command, done.headers))
        content, membership = (
            judged.stored(),
            found.findings.leaks.get(measured.strongest("L2", "L4") or ""),
        )
        lists = lists_of(case, matches, mentions, membership)
        write_lists(lists, private)
        shown = review(case, matches, membership)
        pages.write(REVIEW, private / REVIEW, private=True, audit=content, lists=lists, **shown)
        pages.write("report.html", out / "report.html", audit=content, tests=pages.tests_of(judged))
        write_json(content, out / "audit.json")
    return content


def _check(
    paths: Mapping[str, Path],
    synthetic: Path,
    out: Path,
    cache: Path,
    steps: int | None,
    project: str,
) -> None:
    if steps is not None and steps < 0:
        raise InputError("--encoder-steps cannot be negative")
    if len(project) > MOST_CHARACTERS:
        raise InputError(f"the project's name is past the limit of {MOST_CHARACTERS} characters")
    for path in (each for each in (*paths.values(), synthetic) if not each.exists()):
        raise InputError(f"{path}: no such file or folder")
    for folder in (each for each in (out, private_of(out), cache) if lies_in(each, synthetic)):
        raise InputError(
            f"{folder}: it lies inside the synthetic set, so real images would leave with that "
            "set. Choose a folder outside it"
        )
    for option, path in paths.items():
        if lies_in(synthetic, path) and not lies_in(path, synthetic):
            raise InputError(
                f"{synthetic}: it lies inside --{option} ({path}), so its images would be taken "
                "for real ones. Move it out of that folder"
            )
    check_output(out, *SHARED)
    check_shareable(out, cache, synthetic, *paths.values())


def protocol_of(
    case: Case,
    options: ReadingOptions,
    method: SearchMethod,
    seed: int,
    model: AuditedModel | None = None,
) -> AuditProtocol:
    doubts, columns = list(case.real.doubts), shareable(options.columns)
    attacks = single_model_attacks(with_weights=bool(model))
    return AuditProtocol(
        data=describe_data(case.real),
        split=describe_split(case.roles, case.split, seed),
        declarations={x.name: Declaration(**declaration(type(x.plugin))) for x in attacks},
        reading=AuditReading(version=READING, doubts=doubts, columns=columns),
        size=case.real.images.shape[-1],
        size_for_pieces=max(max(each.kept.shape) for each in case.originals),
        other_planes=len(case.cuts),
        encoder_steps=method.encoder_steps,
        scoring=DEFAULTS["scoring"],
        strict=2,
        model=model,
    )


def _set_earlier_audit_aside(out: Path, console: Console) -> None:
    """A run that is cut short must not leave another set's verdict standing."""
    shared = [path for name in SHARED if (path := out / name).exists()]
    private = [path for name in (REVIEW, *HEADINGS) if (path := private_of(out) / name).exists()]
    if shared:
        kept = keep_earlier(out, shared, private)
        console.print(plain(f"The audit that was in {out} is kept in {kept}"), soft_wrap=True)
    for path in shared:
        path.unlink()


def computed(
    goals: list[Task], store: Store, console: Console, engine: Engine | None = None
) -> Computation:
    computation = Computation(goals, store)
    computation.run(console, engine or Engine())
    for failure in (each for each in computation.failures.values() if each.failed):
        said = failure.details.strip().rpartition("\n")[2] or failure.cause
        raise InputError(f'there is no verdict, since the step "{failure.label}" failed: {said}')
    return computation


def _judged(measured: Audited, project: str, made_by: Provenance) -> Audit:
    verdict, reasons = decide(measured)
    tests_hold = assess(measured.evidence).tests_hold
    # The format always has the standard attack on weights.
    on_weights = standard_attacks(DECLARATIONS)["L4"]
    untested = [f"attacks.{name}" for name, each in measured.attacks.items() if each is None]
    untested += [name for name in ("p_value", "balance") if getattr(measured, name) is None]
    cause = (
        "the model gives it nothing to work on"
        if measured.balance
        else "there are no control patients"
    )
    causes, attacks = dict.fromkeys(untested, cause), dict(measured.attacks)
    if not measured.protocol.model:
        attacks[on_weights], causes[f"attacks.{on_weights}"] = None, "no model was given"
    final: dict[str, Any] = {"attacks": attacks, "membership_at_most": None, "named": None}
    if tests_hold:
        final["copied_at_most"] = most_copied(measured.evidence)
        if strongest := attacks.get(measured.strongest("L2", "L4") or ""):
            final |= {"membership_at_most": strongest.at_most, "named": strongest.named}
    return Audit(
        **dict(measured) | final,
        format=FORMAT,
        verdict=verdict,
        reasons=reasons,
        warnings=[] if measured.protocol.data.patient_level else [NOT_PATIENT_LEVEL],
        project=project,
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        tests_hold=tests_hold,
        not_measured=causes,
        provenance=made_by,
    )
