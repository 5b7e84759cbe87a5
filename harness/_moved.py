"""Modules that have moved since a release. They stay importable where they were.

An old module is a stand-in that looks each name up in its new homes. Add to these tables whenever
a module or a name moves: tests/released holds us to it.
"""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def _alike(old: str, new: str, modules: str) -> dict[str, str]:
    return {f"{old}.{name}": f"{new}.{name}" for name in modules.split()}


_PACKAGES = "engines", "learning", "pipeline", "pipeline.stages", "report"
_MOVED = {
    **dict.fromkeys(_PACKAGES, ""),
    "cache.keys": "cache.digests cache.code",
    **_alike("engines", "tasks", "child cluster connect cost engine execute identity in_process"),
    **_alike("engines", "tasks", "local_worker messages relay"),
    "engines.frontier": "tasks.ready",
    "engines.isolation": "tasks.isolation tasks.launcher",
    **_alike("learning", "toolkit", "augment inference pca"),
    "learning.loop": "toolkit.training",
    "method": "suites.method suites.parameters",
    "neighbours": "toolkit.neighbours",
    "pictures": "toolkit.pictures",
    **_alike("pipeline", "benchmarking", "attack_plan generator_plan guarantees inputs ledger"),
    **_alike("pipeline", "benchmarking", "plan private rows run splitting utility_plan"),
    "pipeline.compute": "tasks.computation",
    "pipeline.graph": "tasks.graph",
    "pipeline.releases": "publishing.releases",
    "pipeline.results": "benchmarking.description cache.files cache.origins",
    **_alike("pipeline.stages", "stages", "attack attacker balance checks duplicates embed"),
    **_alike("pipeline.stages", "stages", "fidelity gate generate neighbour_audit preview"),
    **_alike("pipeline.stages", "stages", "select target usable utility"),
    "pipeline.stages.placement": "tasks.placement",
    "pipeline.stages.unmask": "stages.match",
    "pretrained": "cache.pretrained",
    **_alike("publishing", "results", "boards credits runs segmenters"),
    "publishing.entries": "results.entries results.figures results.segmenters",
    "publishing.numbers": "results.figures results.columns",
    "publishing.protocols": "results.tables",
    "registry": "suites.registry suites.declarations",
    **_alike("report", "console", "contact_sheet progress"),
    "report.board": "publishing.terminal",
    "report.data_summary": "data.summary",
    "report.epsilons": "results.epsilons",
    "report.folders": "publishing.folders",
    "report.text": "console.text console.shareable",
    "report.work": "tasks.overview",
    "resizing": "toolkit.resizing",
    "schema": "results.model suites.settings",
    "scoring.composites": "results.dict_rows scoring.estimators",
    "scoring.ranking": "results.dict_rows results.ranks",
    "seeds": "contracts.seeds",
    "selection": "benchmarking.selection",
    "suite": "suites.suite suites.settings",
    "utility.headings": "results.segmenters",
}
HOMES = {
    f"harness.{old}": [f"harness.{each}" for each in new.split()] for old, new in _MOVED.items()
}
RENAMED = {
    "Frontier": "ReadyTasks",
    "SCORES": "USES",
    "SETTINGS": "DEFAULTS",
    "Setback": "Failure",
    "Unmasked": "Matched",
    "unmask_pool": "match_pool",
    "unmask_strangers": "match_strangers",
}


class _StandIn(ModuleType):
    def _homes(self) -> list[ModuleType]:
        return [importlib.import_module(each) for each in HOMES[self.__name__]]

    def _find(self, name: str) -> tuple[ModuleType, str] | None:
        new = RENAMED.get(name, name)
        homes = [] if name.startswith("__") else self._homes()
        return next(((home, new) for home in homes if hasattr(home, new)), None)

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for home in self._homes() for each in vars(home) if each[0] != "_"]
        if found := self._find(name):
            return getattr(*found)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if found := self._find(name):
            vars(self).setdefault("_replaced", {}).setdefault(name, getattr(*found))
            setattr(*found, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        """This is how `mock.patch` undoes its work on an attribute that is not a module's own."""
        if name in vars(self).get("_replaced", ()):
            setattr(self, name, self._replaced[name])
            del self._replaced[name]
        else:
            super().__delattr__(name)


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=not HOMES[name]) if name in HOMES else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def keep_importable() -> None:
    # First, since a folder of old bytecode that an upgrade leaves behind would pass for a package.
    sys.meta_path.insert(0, _Finder())
