"""Writing a site. A list of its files is kept with it, so that nothing else is ever replaced."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import InputError

LIST = ".site.json"
FOLDERS = "rows", "tables", "figures"
OURS = re.compile(rf"index\.html|\.nojekyll|({'|'.join(FOLDERS)})/\w[\w.-]*")

Site = Mapping[str, bytes]


def check_ours(out: Path) -> None:
    """Refuse a folder in which a site would replace, or mix with, someone's own files."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: it is a file, and a folder is needed")
    listed = _listed(out)
    for name in ("index.html", *FOLDERS):
        if (out / name).exists() and not any(each.split("/")[0] == name for each in listed):
            raise InputError(
                f"{out / name}: the harness did not write this, and will not replace it. Choose "
                "another output folder"
            )


def write_site(site: Site, out: Path) -> None:
    """Files of an earlier site that are no longer wanted go, such as samples."""
    check_ours(out)
    earlier = _listed(out)
    out.mkdir(parents=True, exist_ok=True)
    _list(earlier | site.keys(), out)
    for name, content in site.items():
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes(content)
    for name in earlier - site.keys():
        (out / name).unlink(missing_ok=True)
    for folder in FOLDERS:
        with suppress(OSError):  # It is not empty.
            (out / folder).rmdir()
    _list(site, out)


def differences(site: Site, out: Path) -> list[str]:
    """The files in `out` that are missing, changed, or not part of the site."""
    present = {path.relative_to(out).as_posix(): path for path in out.rglob("*") if path.is_file()}
    found = dict.fromkeys(site.keys() - present.keys(), "is missing")
    for name, path in present.items():
        if name not in site:
            found |= {name: "is not part of the site"} if name.split("/")[0] in FOLDERS else {}
        elif path.read_bytes().replace(b"\r\n", b"\n") != site[name].replace(b"\r\n", b"\n"):
            found[name] = "differs"
    return [f"{name} {how}" for name, how in sorted(found.items())]


def _listed(out: Path) -> set[str]:
    try:
        return {name for name in json.loads((out / LIST).read_bytes()) if OURS.fullmatch(name)}
    except (OSError, ValueError, TypeError):
        return set()


def _list(names: Iterable[str], out: Path) -> None:
    partial = out / f"{LIST}.partial"
    partial.write_text(json.dumps(sorted(names), indent=0) + "\n", encoding="utf-8")
    partial.replace(out / LIST)
