"""A suite's plugins as results describe them: parameters that may be published, and labels."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ..cache.digests import key
from ..console.shareable import PLACEHOLDER, shareable
from ..contracts import Generator
from ..results.labels import Described, labels
from ..results.model import KINDS, Source
from ..suites.method import Method
from ..suites.suite import Cell, Suite


class Methods:
    """The generators, gates and selectors of a suite."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        used = [method for cell in suite.cells for method in cell.methods.values()]
        self.described: dict[Method[Any], Described] = {}
        told: dict[str, Described] = {}
        alike = Counter[str]()
        for method in dict.fromkeys([*used, *suite.unfiltered]):
            exact = key(method.plugin.kind, method.name, method.public)
            if exact not in told:
                parameters = shareable(method.public)
                alike[seen := key(method.plugin.kind, method.name, parameters)] += 1
                told[exact] = self._describe(method, _numbered(parameters, alike[seen]))
            self.described[method] = told[exact]

    def source(self, method: Method[Any], found: Mapping[str, list[str]] = {}) -> Source | None:
        """Where a method that is not built in came from, and a digest of its code.

        That takes in the code that was `found` as it ran, or two versions would be pooled as one.
        """
        if method.foreign is None:
            return None
        more = found.get(method.foreign.place)
        code = key(method.code, more) if more else method.code
        package = self.suite.registry.plugins[method.plugin.kind, method.name].package
        return Source(package=package, code=code[:16])

    def title(self, method: Method[Any]) -> str:
        """A short name that tells a method from the suite's others."""
        return self._labels[method.plugin.kind].get(self.described[method].identity, method.name)

    def label(self, cell: Cell) -> str:
        """The same for a row."""
        return " / ".join(map(self.title, cell.methods.values()))

    @cached_property
    def _labels(self) -> dict[str, dict[str, str]]:
        cells = self.suite.cells
        return {kind: labels(self.described[c.methods[kind]] for c in cells) for kind in KINDS}

    def _describe(self, method: Method[Any], parameters: dict[str, Any]) -> Described:
        source, plugin = self.source(method), method.plugin
        control = isinstance(plugin, Generator) and plugin.control
        return Described(
            method.name, parameters, method.changed, source.code if source else None, control
        )


def _numbered(parameters: dict[str, Any], number: int) -> dict[str, Any]:
    """Two methods that differ only in hidden paths must not be published as one."""

    def numbered(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: numbered(each) for name, each in value.items()}
        if isinstance(value, list):
            return [numbered(each) for each in value]
        return f"{PLACEHOLDER} {number}" if value == PLACEHOLDER else value

    return numbered(parameters) if number > 1 else parameters
