"""Downstream use and a federation's messages, in the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.filesize import decimal
from rich.table import Column, Table
from rich.text import Text

from ..utility.headings import SCORES, baseline_label
from .text import plain

Row = Mapping[str, Any]


def use_table(rows: Sequence[Row], baselines: Sequence[Row]) -> Table:
    """Segmenters on real images, and then those on releases."""
    several_seeds = len({row["seed"] for row in rows}) > 1
    headings = ["masks of", "images", "Dice", "95%", "sens.", "spec.", "HD95", "AJI"]
    table = Table(
        Column("trained on", overflow="fold"),
        *(Column(f" {heading}", justify="right", no_wrap=True) for heading in headings),
        title=plain("Downstream use: a U-Net, tested on the control patients", "bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        padding=0,
        show_edge=False,
        caption=" ",
    )
    lines = [(baseline_label(each["site"]), "members", each) for each in baselines]
    lines += [(_label(row), row["facts"].get("masks_of"), row) for row in rows]
    for label, whose, each in lines:
        if found := each["utility"]:
            dice, *others = (
                "-" if found[name] is None else format(found[name], form)
                for name, (_, form) in SCORES.items()
            )
            bounds = Text(f" {found['dice_low']:.2f}-{found['dice_high']:.2f}", "dim")
            name = plain(f"{label}, seed {each['seed']}" if several_seeds else label)
            table.add_row(name, plain(whose), str(found["images"]), dice, bounds, *others)
    return table


def federation_notes(rows: Sequence[Row]) -> Iterator[Text]:
    """What crossed between centre and sites, and what the centre could make of it."""
    notes: dict[str, str] = {}
    for row in rows:
        facts, attack = row["facts"], row["attacks"].get("gradients")
        name, sentences = row["labels"]["generator"], []
        sizes = [facts.get(each) for each in ("bytes_an_iteration", "bytes_to_exchange_weights")]
        if all(isinstance(each, int) for each in sizes):
            sent, instead = map(decimal, sizes)
            sentences.append(f"{sent} an iteration, where exchanging weights would take {instead}.")
        if attack and (found := attack["facts"]):
            sentences.append(
                f"From them the centre rebuilds images at {found['psnr_rebuilt']:.1f} dB. Its "
                f"fakes alone give {found['psnr_fakes']:.1f} dB."
            )
        if sentences:
            notes.setdefault(" ".join(sentences), name)
    return (plain(f"Messages of {name}: {text}") for text, name in notes.items())


def _label(row: Row) -> str:
    labels = [*row["labels"].values()]
    return str(labels[0]) if labels[1:] == ["none", "random"] else " / ".join(labels)
