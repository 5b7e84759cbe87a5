"""`harness verify`: is a folder still the one that was audited?"""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

from ..cache.marks import RECOGNISED
from ..data.options import ReadingOptions
from ..errors import InputError
from ..publishing.folders import private_of
from ..publishing.text_tables import csv_cell
from .contents.files import File, digest_of, files_under
from .lists import FILES
from .pages import ADVICE, verdict_in


@dataclass(frozen=True)
class Verification:
    """How a synthetic set compares with the one that an audit examined."""

    unchanged: bool
    verdict: str
    date: str
    digest: str
    """Of the set as it is now."""
    changes: list[str]
    """The files that were added, changed or removed, if the audit's private folder is at hand."""
    advice: str = ""


def verify(audit: str | Path, synthetic: str | Path) -> Verification:
    """Compare every name and byte under `synthetic` with an audit's folder or its audit.json."""
    path = Path(audit) / "audit.json" if Path(audit).is_dir() else Path(audit)
    if not (path.is_file() and RECOGNISED["audit.json"](path.read_bytes())):
        raise InputError(f"{audit}: this is neither an audit's folder nor its audit.json")
    content = json.loads(path.read_bytes())
    try:
        recorded, date = content["synthetic"]["files_digest"], content["date"]
        columns = content["protocol"]["reading"]["columns"]
    except (KeyError, TypeError):
        raise InputError(
            f"{path}: this audit recorded no digest of the synthetic files, so they cannot be "
            "compared with it. Run the audit again"
        ) from None
    files = files_under(Path(synthetic), ReadingOptions(columns))
    digest, listed = digest_of(files), private_of(path.parent) / FILES
    changes = _changes(listed, files) if digest != recorded and listed.is_file() else []
    advice = verdict_in(ADVICE, {"reasons": [], **content})
    advice += " The audit covered a model too, which is not compared here." * bool(
        content["protocol"].get("model")
    )
    return Verification(
        digest == recorded, str(content["verdict"]), str(date), digest, changes, advice
    )


def _changes(listed: Path, files: list[File]) -> list[str]:
    with listed.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row.get("in_archive") == "False"]
    before = {row.get("file"): row.get("sha256") for row in rows}
    now = {str(csv_cell(each.name)): each.digest for each in files}
    if not before:
        return []
    return [
        *(f"added: {name}" for name in now if name not in before),
        *(f"changed: {name}" for name in now if before.get(name, now[name]) != now[name]),
        *(f"removed: {name}" for name in before if name not in now),
    ]
