"""The tasks that vet, fit and sample generators."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import torch

from ..cache.pretrained import WeightsFile
from ..contracts import Generator, Weights
from ..data.split import Split
from ..engine.graph import Fitting, Graph, Task
from ..stages import generate
from ..suites.method import Method, method_of
from ..suites.suite import Cell


class Seen(NamedTuple):
    """What a generator learns from, and the mask of its images."""

    training: Task
    field_of_view: Task


class GeneratorPlan:
    """Private generators get `blind`, and all others `split`."""

    def __init__(
        self, graph: Graph, split: Split, blind: Split, weights: Mapping[Weights, WeightsFile]
    ) -> None:
        def seen(split: Split) -> Seen:
            training = graph.data("training images", split.training)
            return Seen(training, graph.data("field of view", split.field_of_view))

        self.graph, self.weights, self.shape = graph, weights, split.training.members.shape
        self.class_names = split.training.class_names
        self.training, self.usual = split.training, seen(split)
        self.blind = self.usual if blind is split else seen(blind)
        self.vettings: dict[Task, None] = {}
        self.lineages: dict[str, dict[int, Task]] = defaultdict(dict)

    @cached_property
    def nobody(self) -> Task:
        """The images' shape, window and class names, which are the same in every fold."""
        none = self.training.members.take(torch.arange(0))
        return self.graph.data("no images", replace(self.training, members=none, dev=none))

    def fit_and_sample(self, cell: Cell, name: str) -> tuple[Task, Task]:
        seen = self.blind if cell.generator.plugin.private else self.usual
        fitted = self._fit(cell.generator, name, seen.training, cell.seed)
        return fitted, self.graph.add(
            "sample",
            f"sample {name}",
            generate.sample_pool,
            cell.seed,
            generator=cell.generator,
            fitted=fitted,
            field_of_view=seen.field_of_view,
            count=cell.pool,
            shape=self.shape,
            class_names=self.class_names,
        )

    def chain_stops(self) -> None:
        """Once all is planned, let each stop on a training wait for the one before."""
        for stops in self.lineages.values():
            for earlier, later in pairwise(sorted(stops)):
                stops[later].after = stops[earlier]

    def _fit(self, generator: Method[Generator], name: str, training: Task, seed: int) -> Task:
        plugin, stage = generator.plugin, "fit generator"
        wanted = plugin.needed_weights()
        given: dict[str, Any] = {"generator": generator, "training": training}
        given["weights"] = self.weights.get(wanted) if wanted else None
        if type(plugin).vet is not Generator.vet:
            vetting = self.graph.add(
                "vet", f"check the data for {name}", generate.vet_generator, **given
            )
            vetting.vets_input, self.vettings[vetting] = True, None
        if base := plugin.builds_on():
            given["base"] = self._fit(method_of(base), f"{base.name} for {name}", training, seed)
        if not plugin.reads_members:
            given["training"], seed = self.nobody, 0
        given["generator"] = Fitting(generator)
        task = self.graph.add(stage, f"fit {name}", generate.fit_generator, seed, **given)
        task.vets_input = plugin.control or plugin.trained_elsewhere
        if along := plugin.resumes_along:
            given["generator"] = Fitting(generator, (along,))
            task.lineage = self.graph.key(stage, generate.fit_generator, seed, given)
            self.lineages[task.lineage][generator.parameters[along]] = task
        return task
