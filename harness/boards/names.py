"""What a row is called on a board, and what is said of its methods."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..results.credits import Description
from ..results.labels import method_in
from ..results.model import KINDS, Row
from ..results.runs import Run
from ..suites.settings import UNFILTERED
from ..suites.validation import read_toml

IN_WORDS = {"epochs": "{:,} epochs", "updates": "{:,} updates", "epsilon": "ε = {:g}"}

Labelled = tuple[Row, Run, dict[str, str]]
"""A row, its run, and the labels that tell its generator, gate and selector from the others."""


@cache
def _built_in() -> dict[tuple[str, str], Description]:
    kinds = read_toml(Path(__file__).with_name("methods.toml"))
    return {(kind, x): Description.of(kinds[kind][x]) for kind in kinds for x in kinds[kind]}


def description_of(row: Row, run: Run, kind: str) -> Description:
    """A run's credit describes only the methods that its authors made or trained."""
    method = method_in(row, kind)
    ours = None if method.code else _built_in().get((kind, method.name))
    if run.credit and (method.code or (kind == "generator" and row.trained_elsewhere)):
        ours = run.credit.methods.get(method.given_name or method.name, ours)
    return ours or Description()


def names_of(rows: Sequence[Labelled]) -> list[str]:
    """Such as "Flow matching, 200 epochs, filtered". No two are the same."""
    heads, settings = zip(*map(_generator, rows), strict=True)
    variants = {(head, tuple(own)) for head, own in zip(heads, settings, strict=True)}
    filters = {(labels["gate"], labels["selector"]) for _, _, labels in rows} - {UNFILTERED}
    names = []
    for (row, _, labels), head, own in zip(rows, heads, settings, strict=True):
        rivals = [others for name, others in variants if name == head and list(others) != own]
        enough = (n for n in range(1, len(own)) if all(list(x[:n]) != own[:n] for x in rivals))
        parts = [head, *own[: next(enough, len(own))]]
        if (used := (labels["gate"], labels["selector"])) != UNFILTERED:
            is_usual = len(filters) == 1 and not any(row.sources.get(x) for x in KINDS[1:])
            named = (x for x, usual in zip(used, UNFILTERED, strict=True) if x != usual)
            parts.append("filtered" if is_usual else " + ".join(named))
        names.append(", ".join(parts))
    counts, whole = Counter(names), (" / ".join(labels.values()) for _, _, labels in rows)
    return [name if counts[name] == 1 else label for name, label in zip(names, whole, strict=True)]


def _generator(labelled: Labelled) -> tuple[str, list[str]]:
    """Its title, and in words the settings that its label has. A claimed epsilon is always one."""
    row, run, labels = labelled
    method, head = method_in(row, "generator"), labels["generator"]
    places = {name: head.find(f" {name}={value}") for name, value in method.parameters.items()}
    told = sorted((name for name in places if places[name] >= 0), key=places.__getitem__)
    for name in told:
        head = head.replace(f" {name}={method.parameters[name]}", "", 1)
    told.sort(key=lambda name: name not in IN_WORDS)  # A name gives only the first that it needs.
    if row.guarantee and "epsilon" in places:
        told = list(dict.fromkeys(["epsilon", *told]))
    title, called = description_of(row, run, "generator").title, method.given_name or method.name
    if title and not method.given_name:
        head = title + head.removeprefix(called)
    return head, [_setting(name, method.parameters[name]) for name in told]


def _setting(name: str, value: object) -> str:
    is_known = name in IN_WORDS and type(value) in (int, float)
    return IN_WORDS[name].format(value) if is_known else f"{name} = {value}"
