"""Short names that tell the methods of one kind apart, in a run and on a board alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from ..cache.digests import key
from ..console.shareable import PLACEHOLDER
from .model import KINDS, Row

LABEL = "label"
"""The parameter in which a user may give a method a name of their own."""

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Described:
    """A generator, gate or selector as results know it."""

    name: str
    parameters: Mapping[str, Any]
    changed: Sequence[str]
    """The parameters that are not at their defaults."""
    code: str | None
    control: bool

    @cached_property
    def identity(self) -> str:
        return key(self.name, self.parameters, self.code)

    @property
    def given_name(self) -> str:
        text = self.parameters.get(LABEL) if LABEL in self.changed else None
        return text.strip() if isinstance(text, str) else ""


def method_in(row: Row, kind: str) -> Described:
    source, changed = row.sources.get(kind), row.changed.get(kind, [])
    code, control = source.code if source else None, row.control and kind == "generator"
    return Described(row.names[kind], row.parameters[kind], changed, code, control)


def labels(methods: Iterable[Described]) -> dict[str, str]:
    """By identity, each one's name with the parameters that tell it from its neighbours."""
    by_name = defaultdict(list)
    for method in {each.identity: each for each in methods}.values():
        by_name[method.name, method.given_name, method.code is None].append(method)
    families = [_Namesakes(each) for each in by_name.values()]
    heads = Counter(given or name for name, given, _ in by_name)
    built_in = {name for name, _, is_built_in in by_name if is_built_in}
    found = {}
    for family in families:
        relatives = [each for each in families if family.is_related_to(each)]
        said = {method: family.telling(method, relatives) for method in family.methods}
        often = Counter(name for names in said.values() for name in names)
        for method, names in said.items():
            head = method.given_name or method.name
            if method.given_name and heads[head] > 1:
                head += f" ({method.name})"
            if method.code is not None and method.name in built_in:
                head += " (not built in)"
            names.sort(key=lambda name: -often[name])
            settings = (f"{name}={method.parameters[name]}" for name in names)
            found[method.identity] = " ".join([head, *settings])
    # What is left differs only in its code or its files.
    counts = Counter(found.values())
    return {who: f"{text} ({who[:6]})" if counts[text] > 1 else text for who, text in found.items()}


def labels_by_kind(rows: Sequence[Row]) -> list[dict[str, str]]:
    """For each of some rows, the labels of its generator, gate and selector among the others'."""
    methods = {kind: [method_in(row, kind) for row in rows] for kind in KINDS}
    names = {kind: labels(each) for kind, each in methods.items()}
    return [
        {kind: names[kind][methods[kind][number].identity] for kind in KINDS}
        for number in range(len(rows))
    ]


def row_labels(rows: Sequence[Row]) -> list[str]:
    """The same, with each row's three in one line."""
    return [" / ".join(each.values()) for each in labels_by_kind(rows)]


def matching(name: str, labelled: Sequence[tuple[str, T]]) -> list[T]:
    """Whatever has `name` as its label. Failing that, whatever has a label that begins with it."""

    def plain(label: str) -> str:
        return "/".join(" ".join(part.split()) for part in label.split("/"))

    wanted, known = plain(name), [(plain(label), each) for label, each in labelled]
    exact = [each for label, each in known if label == wanted]
    begun = ([x for label, x in known if label.startswith(wanted + end)] for end in ("/", " ", ""))
    return list(dict.fromkeys(exact or next(filter(None, begun), [])))


class _Namesakes:
    """The methods of one name, and how many of them have each value of each parameter."""

    def __init__(self, methods: list[Described]) -> None:
        self.methods, self.first = methods, methods[0]
        self.values: dict[str, Counter[str]] = defaultdict(Counter)
        for method in methods:
            for name, value in method.parameters.items():
                self.values[name][repr(value)] += 1
        self.usual = {
            (name, repr(value))
            for method in methods
            for name, value in method.parameters.items()
            if name not in method.changed and 2 * self.values[name][repr(value)] > len(methods)
        }
        """The defaults that most of them keep. These go without saying."""
        self.chosen = {name for method in methods for name in method.changed}
        """The parameters that any of them has changed."""

    def is_related_to(self, other: "_Namesakes") -> bool:
        """Whether one has all the parameters of the other, as a variant of a method does."""
        fewer, more = sorted((self.values.keys(), other.values.keys()), key=len)
        alike = self.first.control == other.first.control and self.first.name != other.first.name
        return alike and len(fewer) > 1 and fewer <= more

    def telling(self, method: Described, relatives: Sequence["_Namesakes"]) -> list[str]:
        """The parameters that its label gives."""

        def tells(name: str, value: str) -> bool:
            changed = name in method.changed
            if len(self.values[name]) > 1:
                return changed or (name, value) not in self.usual
            others = [each for each in relatives if each.values.get(name, {}).keys() - {value}]
            if changed:
                return method.control or bool(others)
            bases = (each for each in others if each.values.keys() <= self.values.keys())
            # Where a relative merely has another default, nobody chose either value.
            return any(name in each.chosen and (name, value) not in each.usual for each in bases)

        return [
            name
            for name, value in method.parameters.items()
            if not (name == LABEL and method.given_name) and PLACEHOLDER not in str(value)
            if tells(name, repr(value))
        ]
