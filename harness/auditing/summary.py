"""An audit's verdict in the terminal."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from ..console.text import plain
from ..publishing.folders import private_of
from ..results.audit import Audit
from .pages import ADVICE, UNRELIABLE, named_in_words, percent, tests_of, verdict_in

COLOURS = {"leak": "red", "none-found": "green", "inconclusive": "yellow"}
HOW_TO_READ = (
    "In this table, 0% is no better than guessing, and 100% is complete exposure. The verdict "
    "weighs all tests together, so one interval that lies just above 0 does not by itself prove a "
    "leak."
)


def show_verdict(console: Console, audit: Mapping[str, Any], out: Path) -> None:
    """The verdict, its reasons, the figures, and where the pages are."""
    verdict = audit["verdict"]
    console.print()
    console.print(
        plain(f"Verdict: {verdict}. {verdict_in(ADVICE, audit)}", f"bold {COLOURS[verdict]}")
    )
    for reason in audit["reasons"]:
        console.print(plain(f"- {reason['finding']} {reason['remedy']}"))
    console.print("", _counts(audit), "")
    if audit["p_value"] is not None:
        console.print(_estimates(audit), "")
        if not audit["tests_hold"]:
            console.print(plain(f"{UNRELIABLE}\n", "yellow"))
        if named := audit.get("named"):
            members = audit["protocol"]["split"]["patients"]["train"]
            console.print(f"Patients named with near certainty: {named_in_words(named, members)}.")
        console.print(HOW_TO_READ)
    if verdict == "leak" and audit["synthetic"]["skipped_files"]:
        console.print("The files that were not examined may leak too. The review page names them.")
    for warning in audit["warnings"]:
        console.print(plain(f"Warning: {warning}.", "yellow"))
    console.print(
        plain(f"Safe to share: {out / 'report.html'}, {out / 'audit.json'}"), soft_wrap=True
    )
    console.print(
        plain(f"Not to be shared: {private_of(out) / 'review.html'}, and the lists beside it"),
        soft_wrap=True,
    )


def _counts(audit: Mapping[str, Any]) -> Table:
    made, planted = audit["synthetic"], audit["planted"]
    table = Table(box=None, pad_edge=False, show_header=False)
    for label, value in {
        "Images examined": made["images"],
        "Files not examined in full": made["skipped_files"],
        "Training files that could not be searched": sum(audit["real"]["unexamined"].values()),
        "Near-copies of real images": sum(audit["duplicates_of"].values()),
        "Other images with a piece of a real one": sum(audit["copied_pieces"]["of"].values()),
        "Other images in which a patient is recognised": sum(audit["shown_anew"]["of"].values()),
        "Other images with text copied from a real one": audit["burned_in_text"]["images"],
        "Files with a patient's identifier": audit["identifiers"]["files"],
        "Other files that may have an identifier": audit["identifiers"]["doubtful_files"],
        "Patients affected by those findings": audit["affected_patients"],
        "Self-test: planted copies found": f"{planted['traced']} of {planted['copies']}",
        "Self-test: planted pieces found": (
            f"{planted['pieces_traced']} of {planted['planted_pieces']}"
        ),
    }.items():
        table.add_row(label, str(value))
    return table


def _estimates(audit: Mapping[str, Any]) -> Table:
    table = Table("", "estimate", "95% interval", "smallest detectable", box=None, pad_edge=False)
    for heading, _, result in tests_of(Audit.model_validate(audit)):
        figures = result.estimate, result.low, result.high, result.detectable
        estimate, low, high, least = map(percent, figures)
        table.add_row(heading, estimate, f"{low} to {high}", least)
    return table
