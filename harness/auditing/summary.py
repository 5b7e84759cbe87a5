"""An audit's verdict in the terminal."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from ..console.text import plain
from ..publishing.folders import private_of
from .pages import ADVICE, UNRELIABLE, percent

COLOURS = {"leak": "red", "none-found": "green", "inconclusive": "yellow"}
HOW_TO_READ = (
    "In this table, 0% is no better than guessing, and 100% is complete exposure. The verdict "
    "weighs all tests together, so one interval that lies just above 0 does not by itself prove a "
    "leak. Re-identification (L3) was tested with the real images that the audit was given, and "
    "not with other scans of the same patients. An attacker who trains further generators on other "
    "patients (shadow models) finds more than these tests do."
)


def show_verdict(console: Console, audit: Mapping[str, Any], out: Path) -> None:
    """The verdict, its reasons, the figures, and where the pages are."""
    verdict = audit["verdict"]
    console.print()
    console.print(plain(f"Verdict: {verdict}. {ADVICE[verdict]}", f"bold {COLOURS[verdict]}"))
    for reason in audit["reasons"]:
        console.print(plain(f"- {reason['finding']} {reason['remedy']}"))
    console.print("", _counts(audit), "")
    if audit["p_value"] is not None:
        console.print(_estimates(audit), "")
        if not audit["tests_hold"]:
            console.print(plain(f"{UNRELIABLE}\n", "yellow"))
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
        "Other images with text copied from a real one": audit["burned_in_text"]["images"],
        "Files with a patient's identifier": audit["identifiers"]["files"],
        "Other files that may have an identifier": audit["identifiers"]["doubtful_files"],
        "Patients affected": audit["affected_patients"],
        "Self-test: planted copies found": f"{planted['traced']} of {planted['copies']}",
        "Self-test: planted pieces found": (
            f"{planted['pieces_traced']} of {planted['planted_pieces']}"
        ),
    }.items():
        table.add_row(label, str(value))
    return table


def _estimates(audit: Mapping[str, Any]) -> Table:
    table = Table("", "estimate", "95% interval", "smallest detectable", box=None, pad_edge=False)
    for name, attack in audit["protocol"]["declarations"].items():
        result = audit["attacks"][name]
        estimate, low, high, least = (
            percent(result[k]) for k in ("estimate", "low", "high", "detectable")
        )
        table.add_row(attack["heading"], estimate, f"{low} to {high}", least)
    return table
