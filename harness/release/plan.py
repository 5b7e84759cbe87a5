"""The tasks that make releases from one choice of members."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..cache.pretrained import WeightsFile
from ..contracts import Fitted, Generator, Training, Weights
from ..data.split import Split
from ..engine.task import Stop, Task, data, plugin_of
from ..suites.method import Method, method_of
from ..suites.suite import Cell
from .filter import fit_gate, score_pool, select_release
from .generate import fit_generator, sample_pool, vet_generator
from .pool import FittedGenerator, Release


class Seen(NamedTuple):
    """What a generator learns from, and the mask of its images."""

    training: Task[Training]
    field_of_view: Task[Tensor]


class ReleasePlan:
    """Private generators get `blind`, and all others `split`.

    `title` names a method, and `named` adds the fold to a label.
    """

    def __init__(
        self,
        split: Split,
        blind: Split,
        weights: Mapping[Weights, WeightsFile],
        title: Callable[[Method[Any]], str],
        named: Callable[[str], str],
    ) -> None:
        def seen(split: Split) -> Seen:
            training = data("training images", split.training)
            return Seen(training, data("field of view", split.field_of_view))

        self.training, self.weights, self.title, self.named = split.training, weights, title, named
        self.usual = seen(split)
        self.blind = self.usual if blind is split else seen(blind)
        self.vettings: list[Task[None]] = []

    def release(self, cell: Cell, generator: Method[Generator], size: int) -> Release:
        """`generator` is the cell's, with this fold's files if it was trained elsewhere."""
        plugin, gate, seed = generator.plugin, cell.gate, cell.seed
        seen, name = self.blind if plugin.private else self.usual, self.title(cell.generator)
        fitted = self.fit(generator, self.named(name), seen.training, seed)
        pool = sample_pool.task(self.named(f"sample {name}"), seed)(
            plugin_of(generator),
            fitted.output,
            seen.field_of_view.output,
            cell.pool,
            self.training.members.shape,
            self.training.class_names,
        )
        state = fit_gate.task(self.named(f"fit gate {self.title(gate)}"), seed)(
            plugin_of(gate, *gate.after_fit), self.usual.training.output
        )
        scored = score_pool.task(f"score {pool.subject} with {self.title(gate)}", seed)(
            plugin_of(gate), state.output, pool.output
        )
        label = " / ".join(map(self.title, cell.methods.values()))
        picks = select_release.task(self.named(f"select {label}"), seed)(
            plugin_of(cell.selector),
            scored.output,
            gate.parameters["drop"],
            size,
            may_fall_short=plugin.control or plugin.trained_elsewhere,
        )
        return Release(label, pool, picks, FittedGenerator(name, generator, fitted))

    @cached_property
    def _nobody(self) -> Task[Training]:
        """The images' shape, window and class names, which are the same in every fold."""
        none = self.training.members.take(torch.arange(0))
        return data("no images", replace(self.training, members=none, dev=none))

    def fit(
        self, generator: Method[Generator], name: str, training: Task[Training], seed: int
    ) -> Task[Fitted]:
        plugin, base = generator.plugin, None
        wanted = plugin.needed_weights()
        weights = self.weights.get(wanted) if wanted else None
        if type(plugin).vet is not Generator.vet:
            vet = vet_generator.task(f"check the data for {name}", vets_input=True)
            self.vettings.append(vet(plugin_of(generator), training.output, weights))
        if earlier := plugin.builds_on():
            base = self.fit(method_of(earlier), f"{earlier.name} for {name}", training, seed).output
        if not plugin.reads_members:
            training, seed = self._nobody, 0

        def fit(*without: str) -> Task[Fitted]:
            opens_files = plugin.control or plugin.trained_elsewhere
            return fit_generator.task(f"fit {name}", seed, vets_input=opens_files)(
                plugin_of(generator, *generator.after_fit, *without), training.output, weights, base
            )

        task = fit()
        if along := plugin.resumes_along:
            task.stop = Stop(fit(along).key, generator.parameters[along])
        return task
