"""The leaderboard in a terminal of 100 columns, from the content of results.json."""

from collections.abc import Iterator, Mapping, Sequence
from string import ascii_lowercase
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..data.dataset import NOT_PATIENT_LEVEL
from ..scoring.composites import HEADINGS
from ..scoring.ranking import INCOMPARABLE
from ..utility.headings import baseline_label
from .epsilons import HEADINGS as EPSILONS
from .epsilons import epsilon_columns, epsilon_entry, epsilon_notes
from .segmenters import federation_notes, use_table
from .text import plain

Row = Mapping[str, Any]

MISSING = "-"
MOST_ROWS = 60


def show_board(console: Console, results: Mapping[str, Any]) -> None:
    """Privacy, then fidelity in each space, then the notes."""
    protocol = results["protocol"]
    rows = sorted(results["rows"], key=_order)
    methods = [row for row in rows if not row["control"]]
    rows = methods[:MOST_ROWS] + rows[len(methods) :][:MOST_ROWS]
    reasons = list(dict.fromkeys(r for row in rows if not row["control"] for r in row["unranked"]))
    marks = dict(zip(reasons, ascii_lowercase, strict=False))
    spaces = [name for name in protocol["spaces"] if any(row["metrics"][name] for row in rows)]
    console.print()
    console.print(_heading(protocol))
    console.print(_privacy(rows, [a for a in protocol["attacks"] if a in HEADINGS], spaces, marks))
    console.print(_copies_and_others(rows, [a for a in protocol["attacks"] if a not in HEADINGS]))
    if columns := epsilon_columns(rows):
        console.print(_epsilons(rows, columns))
    for space in spaces:
        console.print(_fidelity(rows, space))
    if any(row["utility"] for row in rows):
        console.print(use_table(rows, results["baselines"]))
    for note in [*federation_notes(rows), *_notes(results, rows, marks)]:
        console.print(note)


def leak_text(result: Mapping[str, Any] | None) -> Text:
    """An estimate with the longer arm of its interval, and a mark if a test found a leak."""
    if result is None:
        return Text(f"{MISSING}      ", "dim")
    arm = max(result["high"] - result["estimate"], result["estimate"] - result["low"])
    mark = "!" if result["inverted"] else "*" if result["found"] else " "
    estimate = Text(_short(result["estimate"]) + mark, "bold red" if mark != " " else "")
    return estimate + Text(f"±{_short(arm)}".ljust(5), "not bold dim default")


def _order(row: Row) -> tuple[object, ...]:
    ranks = [row[name] or float("inf") for name in ("rank", "rank_release")]
    return row["control"], row["seed"], *ranks


def _heading(protocol: Mapping[str, Any]) -> Text:
    data, sizes, patients = protocol["data"], protocol["sizes"], protocol["split"]["patients"]
    source = "PHANTOMS (drawn, not real patients)" if data["phantom"] else "Real images"
    unit = "patients" if data["patient_level"] else "images, NOT patients"
    return Text(source, "bold") + Text(
        f": {patients['train']} member and {patients['control']} control {unit}, "
        f"{sizes['size']} px, releases of {sizes['release']}",
        "not bold",
    )


def _table(title: str, rows: Sequence[Row], columns: Mapping[str, Sequence[Any]]) -> Table:
    """Figures beside each row's name, with the controls set apart. A column "#" goes first."""
    table = Table(
        title=plain(title, "bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        padding=0,
        show_edge=False,
        caption=" ",
    )
    names = {kind: [plain(row["labels"][kind]) for row in rows] for kind in rows[0]["labels"]}
    if len({row["seed"] for row in rows}) > 1:
        names["seed"] = [plain(row["seed"]) for row in rows]
    ordered = {**{"#": columns[h] for h in columns if h == "#"}, **names, **columns}  # noqa: B035
    for heading in ordered:
        justify: Any = "left" if heading in names else "right"
        table.add_column(
            plain(heading), justify=justify, no_wrap=heading not in names, overflow="fold"
        )
    for index, row in enumerate(rows):
        if row["control"] and index and not rows[index - 1]["control"]:
            table.add_row(*["" for _ in ordered])
        table.add_row(*(cells[index] for cells in ordered.values()))
    return table


def _privacy(
    rows: list[Row], attacks: list[str], spaces: list[str], marks: dict[str, str]
) -> Table:
    whole = any(row["pps"] is not None for row in rows)
    score, place = ("pps", "rank") if whole else ("pps_release", "rank_release")
    columns: dict[str, list[Any]] = {
        "#": [
            str(row[place] or "".join(marks.get(r, "") for r in row["unranked"])) for row in rows
        ],
        "PPS" if whole else "PPS 1-3": [Text(_short(row[score], 3), "bold") for row in rows],
        "worst": [_short(row["worst_leak"]) for row in rows],
    }
    columns |= {
        HEADINGS[name]: [leak_text(row["attacks"][name]) for row in rows] for name in attacks
    }
    title = "Privacy: a higher PPS and lower leaks are safer"
    if spaces:
        columns["FID"] = [_metric(row, spaces[-1], "fid", ".1f") for row in rows]
        title += f". FID in {spaces[-1]}"
    return _table(title, rows, columns)


def _copies_and_others(rows: list[Row], attacks: list[str]) -> Table:
    def count(row: Row, role: str) -> str:
        return str(row["duplicates_of"][role]) if row["duplicates_of"] else MISSING

    columns: dict[str, list[Any]] = {
        "#": [str(row["rank_release"] or "") for row in rows],
        "PPS 1-3": [Text(_short(row["pps_release"], 3), "bold") for row in rows],
        " raw PPS": [_short(row["pps_raw"], 3) for row in rows],
        " images": [str(row["released"] or MISSING) for row in rows],
        " member copies": [count(row, "train") for row in rows],
        " dev copies": [count(row, "dev") for row in rows],
    }
    columns |= {f" {name}": [leak_text(row["attacks"][name]) for row in rows] for name in attacks}
    return _table("Releasing images only, and the duplicate alarm", rows, columns)


def _epsilons(rows: list[Row], columns: list[str]) -> Table:
    rows = [row for row in rows if row["guarantee"] or row["epsilon_lower"]]
    cells = {
        f" {EPSILONS[name].lower()}": [epsilon_entry([row], name).text for row in rows]
        for name in columns
    }
    return _table("Differential privacy of members", rows, cells)


def _fidelity(rows: list[Row], space: str) -> Table:
    formats = {
        "FID": ("fid", ".1f"),
        "MMD²": ("mmd2", ".4f"),
        "prec.": ("precision", ".2f"),
        "rec.": ("recall", ".2f"),
        "dens.": ("density", ".2f"),
        "cov.": ("coverage", ".2f"),
        "cos. Δ": ("cosine_change", "+.0%"),
        "MS-SSIM": ("ms_ssim_max", ".3f"),
        "LPIPS": ("lpips_min", ".3f"),
    }
    floor = next(row["metrics"][space]["floor"] for row in rows if row["metrics"][space])
    labels = dict.fromkeys(rows[0]["labels"], "") | {"generator": "real members"}
    rows = [*rows, {**rows[-1], "labels": labels, "control": True, "metrics": {space: floor}}]
    columns = {
        f" {heading}": [_metric(row, space, *how) for row in rows]
        for heading, how in formats.items()
    }
    return _table(f"Fidelity in {space}, against the control patients", rows, columns)


def _notes(results: Mapping[str, Any], rows: list[Row], marks: dict[str, str]) -> Iterator[Text]:
    yield plain(
        "± is the longer arm of a 95% interval over patients. Ranks ignore it: the page has ties.",
        "dim",
    )
    yield plain(
        f"* found at p ≤ .05  ! inverted: holes mark members  {MISSING} not measured", "dim"
    )
    attacks = [each for row in rows for each in row["attacks"].values() if each]
    if any(each["found"] and each["low"] <= 0 <= each["high"] for each in attacks):
        yield plain(
            "A * with an interval that holds 0 is a difference in the scores' spread or extremes. "
            "One innocent cell in 20 gets a * by chance.",
            "dim",
        )
    floors = {
        HEADINGS.get(name, name).split()[0]: min(found)
        for name in results["protocol"]["attacks"]
        if (found := [row["attacks"][name]["detectable"] for row in rows if row["attacks"][name]])
    }
    if floors:
        shown = ", ".join(f"{name} {_short(value)}" for name, value in floors.items())
        yield plain(f"Smallest leak that this run could detect: {shown}.", "dim")
    for facts in [row["attacks"]["reid"]["facts"] for row in rows if row["attacks"].get("reid")][
        :1
    ]:
        if facts["probes_matched"] is None:
            yield plain("No probes were withheld, so L3 used the patients' own images.", "dim")
        else:
            yield plain(
                f"L3's probes find their own patient {facts['probes_matched']:.0%} of the time.",
                "dim",
            )
    yield plain(
        "A low leak means that these attacks failed. It is no guarantee of anonymity.", "dim"
    )
    for note in epsilon_notes(rows, results["protocol"]):
        yield plain(note, "yellow")
    for reason, mark in marks.items():
        yield plain(f"{mark}: no rank: {reason}.")
    if not results["protocol"]["data"]["patient_level"]:
        yield plain(f"Warning: {NOT_PATIENT_LEVEL}.", "yellow")
    if results["balance"] and not results["balance"]["comparable"]:
        yield plain(f"Warning: {INCOMPARABLE}.", "yellow")
    for name in results["protocol"]["spaces"]:
        if not any(row["metrics"][name] for row in rows):
            yield plain(f"Fidelity in {name}: not measured.", "yellow")
    if left_out := len(results["rows"]) - len(rows):
        yield plain(f"{left_out} more rows are on the page and in results.json.", "yellow")
    for row in rows:
        for warning in row["warnings"]:
            yield plain(f"{' / '.join(row['labels'].values())}: {warning}.", "yellow")
    for each in results["baselines"]:
        for failure in each["failures"]:
            yield plain(f"{baseline_label(each['site'])} failed: {failure['cause']}", "red")
    for row in [row for row in results["rows"] if row["failures"]][:MOST_ROWS]:
        name = " / ".join(row["labels"].values())
        for failure in row["failures"]:
            yield plain(f"{name} failed in {failure['stage']}: {failure['cause']}", "red")


def _metric(row: Row, space: str, name: str, form: str) -> str:
    value = (row["metrics"][space] or {}).get(name)
    return MISSING if value is None else format(value, form)


def _short(value: float | None, places: int = 2) -> str:
    """Without the 0 before the point, or the sign of a 0."""
    if value is None:
        return MISSING
    text = f"{round(value, places) + 0:.{places}f}"
    return text.replace("0.", ".", 1) if abs(round(value, places)) < 1 else text
