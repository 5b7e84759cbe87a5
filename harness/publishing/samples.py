"""Generated images on a published page. They are patient data unless shown not to be."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..boards.entries import Entry
from ..console.contact_sheet import contact_sheet
from ..errors import InputError
from .releases import load_release

SHOWN = 24


def sample_sheets(
    entries: Iterable[Entry], cache: Path | None, warn: Callable[[str], None]
) -> dict[Entry, bytes]:
    """A sheet of the first seed and fold. Never of a control, or of what may be a real image.

    Unless the data is public, a row gets none if anything at all speaks against its release.
    """
    sheets = {}
    for entry in (each for each in entries if not each.control):
        row, run = entry.trials[0]
        is_public = run.protocol.data.public or run.protocol.data.phantom
        if bars := [each.text for each in entry.findings if each.shows_patients or not is_public]:
            warn(f"{entry.label}: no samples are shown, since {bars[0]}")
            continue
        try:
            release = load_release(run.path.parent, row.release_digests[0], cache)
        except InputError as error:
            warn(f"{entry.label}: no samples are shown: {error}")
            continue
        phantom = "trained on phantoms" if run.protocol.data.phantom else ""
        sheets[entry] = contact_sheet(release.pixels, phantom, "GENERATED", SHOWN)
    return sheets
