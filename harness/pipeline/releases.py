"""From a row of results.json back to its images, which only the cache holds."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..cache.keys import key
from ..cache.state import Damaged, Header
from ..cache.store import Store
from ..errors import InputError
from ..report.folders import private_part
from .plan import RowTasks
from .results import write_json
from .stages.generate import Pool

INDEX = "releases.json"


def release_digest(row: RowTasks, headers: Mapping[str, Header]) -> str | None:
    """Equal for equal pools and picks. None if the row has no release."""
    return _digest([headers.get(task.key) for task in row.kept])


def _digest(headers: list[Header | None]) -> str | None:
    return key([each.digest for each in headers if each])[:16] if all(headers) else None


def write_index(
    out: Path, store: Store, rows: Iterable[RowTasks], headers: Mapping[str, Header]
) -> None:
    """Note in the private folder where each release is kept."""
    keys = {release_digest(row, headers): [task.key for task in row.kept] for row in rows}
    keys.pop(None, None)
    write_json({"cache": str(store.folder), "releases": keys}, private_part(out) / INDEX)


def load_release(folder: Path, digest: str | None, cache: Path | None = None) -> Pool:
    """The very images that were attacked, for the row with this `digest` of the run in `folder`."""
    if digest is None:
        raise InputError(f"{folder}: that row failed before it had a release")
    path = folder / "private" / INDEX
    try:
        index = json.loads(path.read_bytes())
        store, keys = Store(cache or index["cache"], read_only=True), index["releases"][digest]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{folder}: its private folder does not say where this release is. Images can be had "
            "only where `harness bench` ran"
        ) from error
    try:
        if _digest([store.header(each) for each in keys]) != digest:
            raise Damaged
        pool, picks = map(store.load, keys)
    except Damaged as error:
        raise InputError(
            f"{store.folder}: this cache no longer holds the release. Run `harness bench` again"
        ) from error
    return Pool(pool.pixels[picks], None if pool.masks is None else pool.masks[picks], pool.facts)
