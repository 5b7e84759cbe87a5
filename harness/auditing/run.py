"""`harness audit`: the benchmark's attacks on a ready set of images, and one verdict."""

from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from ..cache.state import digest
from ..cache.store import Store
from ..data.comparison import in_channels_of, plain_differences
from ..data.dataset import NOT_PATIENT_LEVEL
from ..data.load import load
from ..data.roles import true_roles
from ..data.split import split
from ..data.window import parse_window
from ..errors import InputError
from ..pipeline import results
from ..pipeline.compute import Computation
from ..pipeline.stages.generate import Pool
from ..report.folders import output_folder, private_part
from ..report.progress import Steps
from ..report.text import warn
from ..scoring.composites import RELEASE_ATTACKS
from ..scoring.permutation import joint_p_value
from ..suite import SETTINGS
from . import pages
from .patients import load_patients
from .plan import plan_audit
from .review import review
from .verdict import decide, tests_hold

FORMAT = 1
SIDE = 128
# Enough to compute on. A verdict of none-found takes more: see `verdict`.
LEAST = {"train": 2, "control": 2, "reference": 1}
LEAST_IN_ALL = 8
OUTPUTS = "audit.json", "report.html", "private/review.html"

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
    encoder_steps: int | None = None,
    console: Console | None = None,
) -> dict[str, Any]:
    """Judge the `synthetic` images, write the report to `out`, and return audit.json's content.

    Progress goes to `console`, by default standard error. Bad input raises `InputError`.
    """
    console, out = console or Console(stderr=True), Path(out)
    given = {"train": train, "control": control, "reference": reference}
    paths = {name: Path(path) for name, path in given.items() if path is not None}
    steps = SETTINGS["encoder_steps"] if encoder_steps is None else encoder_steps
    if steps < 1:
        raise InputError("encoder_steps must be above 0")
    store, wanted, reading = Store(cache), parse_window(window or "auto"), Steps(console)
    real = load_patients(paths, SIDE, wanted, patient_pattern or "", store, reading)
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
        )
    # Whatever is in the corners leaves the hospital too, so nothing is masked.
    parts = split(real, roles, seed, withhold=False, mask=None)
    differences = plain_differences(parts.training.members.pixels, made.images.pixels)
    unread = [f"{made.skipped} files are not images, and were not audited"] if made.skipped else []
    notes = [f"{synthetic}: {text}" for text in [*made.warnings, *unread]]
    for warning in [*real.warnings, *notes, *differences]:
        warn(console, warning)
    # A run that is cut short must not leave an earlier set's verdict standing.
    for name in OUTPUTS:
        (output_folder(out) / name).unlink(missing_ok=True)

    pixels = in_channels_of(made.images.pixels, real.images.shape[0])
    graph, goals = plan_audit(parts, Pool(pixels, None, {}), steps, seed)
    computation = Computation(graph, goals.values(), store)
    computation.run(console)
    for setback in computation.setbacks.values():
        raise InputError(f"no verdict: {setback.label} failed: {setback.cause}")
    found = {name: computation.values[task.key] for name, task in goals.items()}

    options = {"--window": window, "--patient-pattern": patient_pattern and "<pattern>"}
    command = ["audit", *(f"--{name} <{name}>" for name in [*paths, "synthetic", "out"])]
    command += [f"{name} {value}" for name, value in options.items() if value]
    command += [f"--seed {seed} --encoder-steps {steps}"]
    statistics = np.concatenate([found[name].statistics for name in RELEASE_ATTACKS])
    measured = {
        "attacks": {name: found[name].public for name in RELEASE_ATTACKS},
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
        "protocol": results.describe_data(real, roles, parts, seed)
        | {"size": SIDE, "encoder_steps": steps},
    }
    verdict, reasons = decide(measured)
    content = {
        "format": FORMAT,
        "verdict": verdict,
        "reasons": [reason._asdict() for reason in reasons],
        "warnings": [] if real.patient_level else [NOT_PATIENT_LEVEL],
        "tests_hold": tests_hold(measured),
        **measured,
        "attacks": {**measured["attacks"], "inversion": None},
        "not_measured": {"attacks.inversion": "an audit has the images, and not the model"},
        "provenance": results.provenance(command) | results.hardware(computation.headers),
    }
    private_part(out)
    to_json, to_report, to_review = (out / name for name in OUTPUTS)
    pages.write("review.html", to_review, audit=content, **review(real, made, parts, found))
    pages.write("report.html", to_report, audit=content)
    results.write_json(content, to_json)
    return content
