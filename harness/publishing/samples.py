"""Generated images on a published page. They are patient data unless shown not to be."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..errors import InputError
from ..pipeline.releases import load_release
from ..report.contact_sheet import contact_sheet
from .entries import Entry

SHOWN = 24


def sample_sheets(
    entries: Iterable[Entry], cache: Path | None, warn: Callable[[str], None]
) -> dict[Entry, bytes]:
    """A sheet of the first seed. Never of a control, or of an entry that may hold a copy."""
    sheets = {}
    for entry in (each for each in entries if not each.control):
        row, run = entry.trials[0]
        if entry.duplicates != 0:
            cause = "holds copies of" if entry.duplicates else "was not searched for"
            warn(f"{entry.label}: no samples are shown, since it {cause} patients' images")
            continue
        try:
            release = load_release(run.path.parent, row["digest"], cache)
        except InputError as error:
            warn(f"{entry.label}: no samples are shown: {error}")
            continue
        if entry.found:
            warn(f"{entry.label}: a leak was found, so its samples may give patients away")
        phantom = "trained on phantoms" if run.protocol["data"]["phantom"] else ""
        sheets[entry] = contact_sheet(release.pixels, phantom, "GENERATED", SHOWN)
    return sheets
