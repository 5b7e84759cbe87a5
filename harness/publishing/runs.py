"""Reading results that may be anyone's. Scores and ranks are worked out again, not trusted."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from pydantic import ValidationError

from ..cache.keys import key
from ..errors import InputError
from ..schema import FORMAT, Results
from ..scoring.composites import composites, leak_of
from ..scoring.ranking import bars_to_a_rank
from .credits import Credit, read_credit

FILE = "results.json"
MOST_BYTES = 200 * 10**6
CONTROLS = ("copy", "holdout", "noise")
"""No plugin can take these names, so such a row is a control whatever it says of itself."""

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Run:
    """One results.json. Its `path` is never published."""

    content: dict[str, Any]
    path: Path
    credit: Credit | None = None

    @property
    def protocol(self) -> dict[str, Any]:
        protocol: dict[str, Any] = self.content["protocol"]
        return protocol

    @property
    def rows(self) -> list[Row]:
        rows: list[Row] = self.content["rows"]
        return rows


def read_runs(paths: Iterable[Path], complain: Callable[[str], None]) -> list[Run]:
    """In an order of their own, so that the site does not depend on how they were listed."""
    files = {file.resolve(): file for path in paths for file in _files(path)}
    runs = [read_run(file, complain) for file in files.values()]
    return sorted(runs, key=lambda run: (-len(run.rows), key(run.content)))


def read_run(path: Path, complain: Callable[[str], None]) -> Run:
    """A results.json, or the folder that holds it. `complain` hears of what had to be put right."""
    path = path / FILE if path.is_dir() else path
    run = Run(_validated(path), path, read_credit(path.parent))
    if run.content["unfinished"]:
        complain(f"{path}: the run has not finished {run.content['unfinished']} of its rows")
    if wrong := [number for number, row in enumerate(run.rows) if _rescore(row, run)]:
        complain(
            f"{path}: the scores or ranks of {len(wrong)} row(s), the first being row {wrong[0]}, "
            "do not follow from their attacks"
        )
    return run


def _files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_file() or (path / FILE).exists():
        yield path if path.is_file() else path / FILE
    elif found := sorted(path.rglob(FILE)):
        yield from found
    else:
        raise InputError(f"{path}: there is no {FILE} in it or under it")


def _validated(path: Path) -> dict[str, Any]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"it holds {constant}")

    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: larger than the limit of {MOST_BYTES // 10**6} MB")
        text = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        content = json.loads(text, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not strict JSON: {error}") from error
    if not isinstance(content, dict) or "format" not in content or "verdict" in content:
        raise InputError(f"{path}: not the results of `harness bench`")
    if content["format"] != FORMAT:
        raise InputError(
            f"{path}: it is in format {content['format']!r}, and this harness reads format "
            f"{FORMAT}. Upgrade the harness"
        )
    try:
        Results.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its rows"
        raise InputError(f"{path}: {where}: {first['msg']}") from error
    return content


def _rescore(row: Row, run: Run) -> bool:
    """Put a row right, and say whether it claimed anything else."""
    attacks = [each for each in row["attacks"].values() if each]
    claimed = [each["leak"] for each in attacks]
    for each in attacks:
        each["leak"] = leak_of(each["estimate"], each["high"])
    scores, causes = composites(row["attacks"])
    claimed += [row[name] for name in scores]
    row |= scores
    row["not_measured"] |= causes
    row["control"] |= row["generator"] in CONTROLS
    balance = run.content["balance"]
    bars = bars_to_a_rank(
        row, run.protocol["sizes"]["release"], not balance or balance["comparable"]
    )
    unbarred = bool(bars) and not row["unranked"]
    row["unranked"] = row["unranked"] or bars
    true = [*(each["leak"] for each in attacks), *scores.values()]
    return unbarred or not all(map(_same, claimed, true))


def _same(a: float | None, b: float | None) -> bool:
    return a is b if a is None or b is None else math.isclose(a, b, abs_tol=1e-9)
