"""An evaluation in words and tables, for a terminal and for a notebook."""

import html
import textwrap
from collections.abc import Mapping
from typing import Any

from ..console.text import counted, printable

Content = Mapping[str, Any]
Table = list[list[str]]

WIDTH = 100
LEAKS = {"L1": "Copies", "L2": "Membership", "L3": "Re-identification", "L4": "Weights"}
VERDICTS = {
    "leak": "Leak: this model gives patients away.",
    "inconclusive": "Inconclusive: no leak is proven, but the model is not cleared.",
    "none-found": "No leak was found in what was measured. That is no guarantee of privacy.",
}
REALISM = {
    "fid": "FID",
    "mmd2": "MMD²",
    "precision": "precision",
    "recall": "recall",
    "density": "density",
    "coverage": "coverage",
}


def title(leak: str, attack: str | None = None) -> str:
    return f"{LEAKS[leak]} ({leak})" + (f", by {attack}" if attack else "")


def as_text(content: Content) -> str:
    head, reasons, tables, notes = _parts(content)
    blocks = [
        [head, *(textwrap.fill(f"- {x}", WIDTH, subsequent_indent="  ") for x in reasons)],
        *map(_aligned, tables),
        [textwrap.fill(each, WIDTH) for each in notes],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks)


def as_html(content: Content) -> str:
    head, reasons, tables, notes = _parts(content)

    def tagged(tag: str, *texts: str) -> str:
        return "".join(f"<{tag}>{html.escape(each)}</{tag}>" for each in texts)

    def table(rows: Table) -> str:
        body = "".join(
            f"<tr>{tagged('th', first)}{tagged('td', *rest)}</tr>" for first, *rest in rows[1:]
        )
        return (
            f"<table><thead><tr>{tagged('th', *rows[0])}</tr></thead><tbody>{body}</tbody></table>"
        )

    opening = f"<p>{tagged('strong', head)}</p><ul>{tagged('li', *reasons)}</ul>"
    return f"<div>{opening}{''.join(map(table, tables))}{tagged('p', *notes)}</div>"


def _parts(content: Content) -> tuple[str, list[str], list[Table], list[str]]:
    leaks = [["Leak", "estimate", "95% interval", "p", "attack"]]
    notes = [_basis(content["counts"])]
    for name, each in content["leaks"].items():
        if each["estimate"] is None:
            leaks.append([title(name), "not measured", "", "", ""])
            notes.append(f"{name}: {each['cause']}.")
        else:
            estimate, low, high = (f"{each[x]:z.2f}" for x in ("estimate", "low", "high"))
            p_value = "< 0.001" if each["p_value"] < 0.001 else f"{each['p_value']:.3f}"
            leaks.append([title(name), estimate, f"{low} to {high}", p_value, each["attack"]])
    realism = [["Against the controls", *REALISM.values()]]
    for space, found in content["realism"].items():
        for whose, row in {"Synthetic": found, "Training images": found["floor"]}.items():
            figures = (
                f"{row[x]:z.{1 if x == 'fid' else 3 if x == 'mmd2' else 2}f}" for x in REALISM
            )
            realism.append([f"{whose}, in {printable(space)}", *figures])
    for name, cause in content["not_measured"].items():
        notes.append(printable(f"Realism in {name.partition('.')[2]} is not measured: {cause}."))
    reasons = [f"{each[0].upper()}{each[1:]}." for each in content["reasons"]]
    return VERDICTS[content["verdict"]], reasons, [leaks, *[realism] * bool(realism[1:])], notes


def _basis(counts: Content) -> str:
    _, *shape = counts["shape"]
    made = counted(counts["synthetic"], "synthetic volume" if shape[2:] else "synthetic image")
    return (
        "A leak runs from 0, which is chance, to 1. It rests on "
        f"{counts['members']:,} training and {counts['controls']:,} control patients"
        f"{f', and {made}' if counts['synthetic'] else ''}, at {' x '.join(map(str, shape))}. "
        f"Another {counts['reference']:,} unseen patients showed how common an image is."
    )


def _aligned(table: Table) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
