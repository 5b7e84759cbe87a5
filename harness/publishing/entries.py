"""A method's rows over seeds and runs, as one entry of a board."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from statistics import fmean
from typing import Any, NamedTuple

from ..cache.keys import key
from ..report import epsilons
from ..report.text import PLACEHOLDER, file_name
from ..scoring.composites import COMPOSITES, composites, leak_bounds
from .runs import Row, Run

KINDS = "generator", "gate", "selector"


class Trial(NamedTuple):
    """One seed of an entry."""

    row: Row
    run: Run


@dataclass(frozen=True)
class Figure:
    """A mean over seeds, its 95% interval, and the standard deviation of several seeds."""

    value: float
    low: float
    high: float
    deviation: float | None


def pooled(measured: Sequence[tuple[float, float, float]]) -> Figure:
    """From each seed's value, low and high.

    All seeds meet the same patients, so more seeds do not narrow an interval over patients. Two
    standard errors of their mean are added to each of its arms, in quadrature.
    """
    values, lows, highs = zip(*measured, strict=True)
    mean, count = fmean(values), len(values)
    deviation = math.dist(values, [mean] * count) / math.sqrt(count - 1) if count > 1 else None
    error = 2 * (deviation or 0) / math.sqrt(count)
    below, above = (math.hypot(fmean(each) - mean, error) for each in (lows, highs))
    return Figure(mean, mean - below, mean + above, deviation)


def pooled_utility(seeds: Sequence[dict[str, Any]], name: str) -> Figure | None:
    """One of a segmenter's scores. Only Dice has an interval over patients."""
    ends = ("dice", "dice_low", "dice_high") if name == "dice" else (name, name, name)
    measured = [itemgetter(*ends)(each) for each in seeds if each[name] is not None]
    return pooled(measured) if measured else None


@dataclass(eq=False)
class Entry:
    """One generator, gate and selector, with the same parameters and code, under one protocol."""

    digest: str
    trials: list[Trial]
    runs: list[Run]
    """All that had it, which may be more than those of its trials."""
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def rows(self) -> list[Row]:
        return [trial.row for trial in self.trials]

    @property
    def first(self) -> Row:
        return self.trials[0].row

    @property
    def label(self) -> str:
        return " / ".join(self.labels.values())

    @cached_property
    def page(self) -> str:
        """Its files' name, which other entries do not change."""
        names = file_name(" ".join(self.first[kind] for kind in KINDS)).lower()
        return f"{names[:40]}-{self.digest[:10]}".lstrip("-")

    @property
    def control(self) -> bool:
        return any(row["control"] for row in self.rows)

    @cached_property
    def unranked(self) -> list[str]:
        """What bars one seed bars the entry, or a lucky seed could hide the others."""
        return list(dict.fromkeys(reason for row in self.rows for reason in row["unranked"]))

    @property
    def found(self) -> bool:
        return any(row["found"] for row in self.rows)

    @property
    def duplicates(self) -> int | None:
        """The most of any seed. None if a release was not searched."""
        counts = [row["duplicates_of"] for row in self.rows]
        return max(each["train"] + each["dev"] for each in counts) if all(counts) else None

    def results(self, attack: str) -> list[dict[str, Any]]:
        return [result for row in self.rows if (result := row["attacks"].get(attack))]

    def attack(self, name: str) -> Figure | None:
        measured = [(each["estimate"], each["low"], each["high"]) for each in self.results(name)]
        return pooled(measured) if measured else None

    def mark(self, attack: str) -> str:
        """! if a seed's leak is inverted, * if one was found."""
        results = self.results(attack)
        marks = [("!", "inverted"), ("*", "found")]
        return next((mark for mark, flag in marks if any(each[flag] for each in results)), "")

    def worst(self, attacks: Iterable[str]) -> float | None:
        """The highest of these attacks' mean leaks."""
        leaks = [[each["leak"] for each in self.results(name)] for name in attacks]
        return max((fmean(each) for each in leaks if each), default=None)

    def score(self, name: str) -> Figure | None:
        """A PPS, if every seed has it. Its interval lets all the attacks err the same way."""
        measured = []
        for row in self.rows:
            if row[name] is None:
                return None
            bounds = [leak_bounds(row["attacks"][attack]) for attack in COMPOSITES[name][0]]
            least, most = (fmean(each) for each in zip(*bounds, strict=True))
            measured.append((row[name], 1 - most, 1 - least))
        found = pooled(measured)
        return Figure(found.value, max(0.0, found.low), min(1.0, found.high), found.deviation)

    def metric(self, space: str, name: str) -> Figure | None:
        values = [(row["metrics"].get(space) or {}).get(name) for row in self.rows]
        measured = [(each, each, each) for each in values if isinstance(each, int | float)]
        return pooled(measured) if measured else None

    @property
    def utilities(self) -> list[dict[str, Any]]:
        return [each for row in self.rows if (each := row.get("utility"))]

    def utility(self, name: str) -> Figure | None:
        return pooled_utility(self.utilities, name)

    def epsilon(self, column: str) -> epsilons.Entry:
        return epsilons.epsilon_entry(self.rows, column)

    def cause(self, *names: str) -> str:
        """Why the first of these fields that has a cause was not measured."""
        causes = (row["not_measured"].get(name) for name in names for row in self.rows)
        return next(filter(None, causes), "it was not part of the run")


def gather(runs: Sequence[Run], protocol: str) -> list[Entry]:
    """The entries of runs that share a protocol. A seed that was run twice counts once."""
    repeats: dict[str, dict[int, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        for row in run.rows:
            digest = key(protocol, [_identity(row, kind) for kind in KINDS], row["pool"])
            repeats[digest][row["seed"]].append(Trial(row, run))
    entries = [
        Entry(
            digest,
            [_one_of(seeds[seed]) for seed in sorted(seeds)],
            list(dict.fromkeys(run for trials in seeds.values() for _, run in trials)),
        )
        for digest, seeds in repeats.items()
    ]
    for kind in KINDS:
        _label(entries, kind)
    return entries


def _identity(row: Row, kind: str) -> str:
    source = row["sources"].get(kind)
    return key(row[kind], row["parameters"][kind], source and source["code"])


def _one_of(repeats: list[Trial]) -> Trial:
    """The least private. It gains what other runs measured of the very same release."""

    def gravity(trial: Trial) -> tuple[object, ...]:
        row = trial.row
        return row["status"] == "ok", bool(row["unranked"]), row["worst_leak"] or 0

    row, run = max(repeats, key=gravity)
    for other, _ in repeats:
        if other is not row and other["status"] == "ok" and other["digest"] == row["digest"]:
            attacks, metrics = (
                {
                    **row[part],
                    **other[part],
                    **{name: each for name, each in row[part].items() if each},
                }
                for part in ("attacks", "metrics")
            )
            row = row | composites(attacks)[0] | {"attacks": attacks, "metrics": metrics}
            row["found"] = row["found"] or other["found"]
            row["utility"] = row.get("utility") or other.get("utility")
    return Trial(row, run)


def _label(entries: Sequence[Entry], kind: str) -> None:
    """Each method's name, with whatever sets it apart from its namesakes in this table."""
    namesakes: dict[str, dict[str, Row]] = defaultdict(dict)
    identities = {entry: _identity(entry.first, kind) for entry in entries}
    for entry, identity in identities.items():
        namesakes[entry.first[kind]].setdefault(identity, entry.first)
    labels: dict[str, str] = {}
    for name, peers in namesakes.items():
        settings = [row["parameters"][kind] for row in peers.values()]
        varied = {k for each in settings for k in each if each[k] != settings[0].get(k)}
        runs = [set(entry.runs) for entry in entries if entry.first[kind] == name]
        one_run = bool(set.intersection(*runs))
        by_label = defaultdict(list)
        for identity, row in peers.items():
            shown = [
                f"{parameter}={value}"
                for parameter, value in row["parameters"][kind].items()
                if parameter in varied and not str(value).startswith(PLACEHOLDER)
            ]
            # A run's own labels leave out defaults, which only it knew.
            own = row["labels"].get(kind, "")
            brief = one_run and set(own.split()) <= {name, *shown}
            keeps = (brief or (row["control"] and kind == "generator")) and own.startswith(name)
            by_label[own if keeps else " ".join([name, *shown])].append(identity)
        for label, alike in by_label.items():
            labels |= {each: f"{label} ({each[:6]})" if alike[1:] else label for each in alike}
    for entry, identity in identities.items():
        entry.labels[kind] = labels[identity]
