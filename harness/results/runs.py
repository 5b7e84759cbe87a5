"""Reading results that may be anyone's. Scores and ranks are worked out again, not trusted."""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from pydantic import ValidationError

from ..cache.digests import key
from ..console.shareable import is_short_scalar, shareable_fact
from ..console.text import counted
from ..errors import InputError
from ..statistics.estimators import leak_of
from ..suites.settings import MOST_TEXT
from ..suites.validation import MOST_NESTING, explained, is_nested_past
from .credits import Credit, read_credit
from .first_release import upgrade
from .model import FORMAT, RANKING, Protocol, Results, Row
from .ranks import fill_in_ranks
from .scores import SCORES, scored, standard_attacks
from .strict import STRICT_SCORES, Strict

FILE = "results.json"
MOST_BYTES = 200 * 10**6
MOST_FACT_BYTES = 10**6
"""Of a row's stored facts. The first release did not hold them to short scalars."""
TOO_LONG = "(too long to show)"


@dataclass(frozen=True, eq=False)
class Run:
    """One results.json. Its `path` is never published."""

    results: Results
    path: Path
    credit: Credit | None = None

    @property
    def protocol(self) -> Protocol:
        return self.results.protocol

    @property
    def rows(self) -> list[Row]:
        return self.results.rows


def as_paths(results: str | Path | Iterable[str | Path]) -> list[Path]:
    """From the one place or the several that a caller may give."""
    return [Path(results)] if isinstance(results, str | Path) else [*map(Path, results)]


def read_runs(paths: Iterable[Path], complain: Callable[[str], None]) -> list[Run]:
    """In an order of their own, so that the site does not depend on how they were listed."""
    files = {os.path.realpath(file): file for path in paths for file in _files(path)}
    runs = [read_run(file, complain) for file in files.values()]
    return sorted(runs, key=lambda run: (-len(run.rows), key(run.results.stored())))


def read_run(path: Path, complain: Callable[[str], None]) -> Run:
    """A results.json, or the folder that holds it. `complain` hears of what had to be put right."""
    path = path / FILE if path.is_dir() else path
    try:
        results, wrong = read_results(_content(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if results.unfinished:
        complain(f"{path}: the run has not finished {results.unfinished} of its rows")
    if wrong:
        complain(
            f"{path}: in {counted(len(wrong), 'row')}, beginning with row {wrong[0]}, the scores "
            "or ranks do not follow from their attacks"
        )
    return Run(results, path, read_credit(path.parent))


def read_results(content: Any) -> tuple[Results, list[int]]:
    """The content of a results.json, checked and put right, and the rows that were wrong."""
    results = _validated(content)
    upgrade(results)
    claimed = [(_figures(row), bool(row.unranked)) for row in results.rows]
    results.rows = [_put_right(number, row, results) for number, row in enumerate(results.rows)]
    _check_texts(results.stored())
    fill_in_ranks(results)
    wrong = []
    for number, (row, (figures, barred)) in enumerate(zip(results.rows, claimed, strict=True)):
        # Earlier rules ranked some rows that are now barred, which were not forged for that.
        is_forged = row.unranked and not barred and results.ranking == RANKING
        if is_forged or not _same(figures, _figures(row)):
            wrong.append(number)
    return results, wrong


def _files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_file() or (path / FILE).exists():
        yield path if path.is_file() else path / FILE
    elif found := sorted(path.rglob(FILE)):
        yield from found
    else:
        raise InputError(f"{path}: there is no {FILE} in it or under it")


def _content(path: Path) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"it holds {constant}")

    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"larger than the limit of {MOST_BYTES // 10**6} MB")
        text = path.read_bytes()
    except OSError as error:
        raise InputError(error.strerror) from error
    try:
        return json.loads(text, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not strict JSON: {error}") from error


def _validated(content: Any) -> Results:
    if not isinstance(content, dict) or "format" not in content or "verdict" in content:
        raise InputError("not the results of `harness bench`")
    if content["format"] != FORMAT:
        raise InputError(
            f"it is in format {content['format']!r:.20}, and this harness reads format {FORMAT}. "
            "Upgrade the harness"
        )
    if is_nested_past(content, 2 * MOST_NESTING):
        raise InputError(f"it is nested past the limit of {2 * MOST_NESTING} levels")
    try:
        return Results.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(explained(fault, fault["loc"] or ["its rows"])) from error


def _check_texts(value: object, *place: object) -> None:
    """Pages and figures show these texts, and take very long over one of megabytes."""
    is_parameter = "parameters" in place[-3:-1]
    if len(json.dumps(value) if is_parameter else value if type(value) is str else "") > MOST_TEXT:
        name = ".".join(str(each)[:40] for each in place)
        raise InputError(f"{name} is past the limit of {MOST_TEXT:,} characters")
    if isinstance(value, dict):
        for name, each in value.items():
            _check_texts(name, *place, name)
            _check_texts(each, *place, name)
    elif isinstance(value, list):
        for number, each in enumerate(value):
            _check_texts(each, *place, number)


def _put_right(number: int, row: Row, results: Results) -> Row:
    declarations = results.protocol.declarations
    row.facts = _shown(row.facts, f"rows.{number}.facts")
    for fold in row.folds:
        fold.facts = _shown(fold.facts, f"rows.{number}.folds.facts")
    for name, result in row.measured.items():
        place = f"rows.{number}.attacks.{name}"
        if result.raw is None and name in standard_attacks(declarations).values():
            raise InputError(f"{place}.raw must be a number, not null")
        result.leak = leak_of(result.estimate, result.high)
        if result.facts:
            result.facts = _shown(result.facts, f"{place}.facts")
    return scored(row, declarations, Strict.of(results.protocol))


def _shown(facts: dict[str, Any], place: str) -> dict[str, Any]:
    if len(json.dumps(facts)) > MOST_FACT_BYTES:
        raise InputError(f"{place} are past the limit of {MOST_FACT_BYTES // 10**6} MB")
    return {
        str(shareable_fact(name)): shareable_fact(value) if is_short_scalar(value) else TOO_LONG
        for name, value in facts.items()
        if is_short_scalar(name)
    }


def _figures(row: Row) -> list[float | None]:
    scores = [getattr(row, name) for name in (*SCORES, *STRICT_SCORES, "worst_leak")]
    return [*scores, *(each.leak for each in row.measured.values())]


def _same(claimed: list[float | None], true: list[float | None]) -> bool:
    return all(
        a is b if a is None or b is None else math.isclose(a, b, abs_tol=1e-9)
        for a, b in zip(claimed, true, strict=True)
    )
