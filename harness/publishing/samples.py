"""Generated images on a published page. They are patient data unless shown not to be."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..console.contact_sheet import contact_sheet
from ..errors import InputError
from ..results.entries import Entry
from .releases import load_release

SHOWN = 24


def sample_sheets(
    entries: Iterable[Entry], cache: Path | None, warn: Callable[[str], None]
) -> dict[Entry, bytes]:
    """A sheet of the first seed and fold. Never of a control, or of what may show a patient."""
    sheets = {}
    for entry in (each for each in entries if not each.control):
        row, run = entry.trials[0]
        if bars := [each.text for each in entry.findings if each.shows_patients]:
            warn(f"{entry.label}: no samples are shown, since {bars[0]}")
            continue
        try:
            release = load_release(run.path.parent, row.release_digests[0], cache)
        except InputError as error:
            warn(f"{entry.label}: no samples are shown: {error}")
            continue
        if risks := {each.code: each.text for each in entry.findings}:
            warn(f"{entry.label}: its samples may give patients away: {'; '.join(risks.values())}")
        phantom = "trained on phantoms" if run.protocol.data.phantom else ""
        sheets[entry] = contact_sheet(release.pixels, phantom, "GENERATED", SHOWN)
    return sheets
