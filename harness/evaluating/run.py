"""`harness.evaluate`, and the `Evaluator` that keeps its work on the real images."""

import inspect
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from rich.console import Console

from ..cache.pretrained import WeightsFile, find_weights, weights_folder
from ..console.progress import Steps
from ..console.text import warn
from ..contracts import Generator, Model, Space, Window
from ..data.dataset import NOT_PATIENT_LEVEL
from ..data.grids import Grid
from ..data.options import ReadingOptions
from ..data.window import parse_window
from ..engine.devices import best_device
from ..errors import InputError, NotMeasured, unknown
from ..suites.method import Method, configure
from ..suites.registry import Registry
from ..suites.settings import DEFAULTS, SIZES
from ..suites.single_model import single_model_attacks
from . import weights as of_model
from .batch import Batch, examine_batch
from .judging import judged
from .real import RealSets, RealView
from .result import Evaluation
from .sizes import LEAST_SIDE, fits_for, grid_for
from .sources import Reading, Source
from .weights import Opened

Images = Any
"""A path, an array, a tensor, or a list of images or of files."""

SPACES = tuple(DEFAULTS["spaces"][:1])
"""The first of a board's, which needs no download."""
VIEWS_KEPT = 5
SAMPLES = 16, 1000
"""The fewest and the most that a model is asked for, by default. It is one for each real image."""


class Evaluator:
    """The real images, ready to score one batch of samples or one state of a model after another.

    `train` are the images that the model learnt from, and `control` those of similar patients whom
    it never saw. docs/evaluate.md explains the other arguments. The first call of `evaluate` does
    the work on the real images, and later ones reuse it.
    """

    def __init__(
        self,
        train: Images,
        control: Images,
        *,
        train_patients: Any = None,
        control_patients: Any = None,
        one_per_patient: bool = False,
        reference: Images = None,
        reference_patients: Any = None,
        other_scans: Images = None,
        other_patients: Any = None,
        train_prompts: Any = None,
        control_prompts: Any = None,
        train_classes: Any = None,
        control_classes: Any = None,
        volumes: bool | None = None,
        size: int | None = None,
        window: str | tuple[float, float] | None = None,
        spaces: Sequence[str] = SPACES,
        weights: str | Path | None = None,
        plugins: Iterable[str | Path] = (),
        patient_pattern: str | None = None,
        columns: str | None = None,
        array: str | None = None,
        axes: str | None = None,
        seed: int = 0,
        device: str | torch.device | None = None,
        console: Console | None = None,
    ) -> None:
        if size is not None and not LEAST_SIDE <= size <= SIZES[-1]:
            raise InputError(f"size must be from {LEAST_SIDE} to {SIZES[-1]}, not {size}")
        if (train_classes is None) != (control_classes is None):
            raise InputError("give both train_classes and control_classes, or neither")
        options = ReadingOptions(columns or "", array or "", axes or "")
        self._reading = reading = Reading(_window(window), patient_pattern or "", options)
        self._console, self._size = console or Console(stderr=True), size
        self._device = None if device is None else torch.device(device)
        if self._device and self._device.type == "cuda" and best_device().type != "cuda":
            raise InputError(f"device={device!r}, but no GPU can be used here")
        self._registry, self._weights = Registry(map(Path, plugins)), weights_folder(weights)
        self._attacks = single_model_attacks(with_weights=True)
        self._spaces = dict(map(self._space, [spaces] if isinstance(spaces, str) else spaces))
        given = {
            "train": (train, train_patients, train_prompts, train_classes),
            "control": (control, control_patients, control_prompts, control_classes),
            "reference": (reference, reference_patients, None, None),
            "other": (other_scans, other_patients, None, None),
        }
        sources: dict[str, Source] = {}
        for name, (images, patients, prompts, classes) in given.items():
            if images is not None or name in ("train", "control"):
                source = Source.of(name, images, reading, sources.get("train")).with_cells(
                    "patient", f"{name}_patients", patients
                )
                source = source.with_cells("prompt", f"{name}_prompts", prompts)
                sources[name] = source.with_cells("label", f"{name}_classes", classes)
        unnamed = [x for x, own in sources.items() if own.in_memory and given[x][1] is None]
        if unnamed and any(each[1] is not None for each in given.values()):
            raise InputError(
                f"{unnamed[0]}_patients is missing. Give ids for all sets, or for none"
            )
        numbered = train_classes is not None
        for name in ("train", "control") if numbered else ():
            if not all(each.label.isdecimal() for each in sources[name].listing.entries):
                raise InputError(f"{name}_classes must be the numbers from 0 that the model takes")
        other = sources.pop("other", None)
        self._real = RealSets(sources, other, reading.window, one_per_patient, numbered, seed)
        self._train, self._volumes = sources["train"], volumes
        self._views: dict[Grid, RealView] = {}
        self._warned: set[str] = set()

    def evaluate(
        self,
        synthetic: Images = None,
        *,
        model: Model | Generator | str | None = None,
        samples: int | None = None,
        pieces: bool = False,
    ) -> Evaluation:
        """The leaks of these `synthetic` images, of this `model`'s weights, or of both.

        A generator that comes without images is asked for so many `samples`. The search for
        `pieces`, such as crops, takes most of the time. Without it, nothing is cleared.
        """
        if not (samples is None or (isinstance(samples, int) and samples >= 0)):
            raise InputError("samples is how many to draw from a model. Give images as synthetic")
        if synthetic is None and model is None:
            raise InputError("there is nothing to score. Give synthetic images, a model, or both")
        method = None if model is None else of_model.method_for(model, self._registry)
        made = None if synthetic is None else self._synthetic(synthetic)
        volumes = self._volumes
        if volumes is None:
            volumes = self._train.has_volumes and (
                not made or made.has_volumes or self._train.in_memory
            )
        with of_model.without_dropout(model):
            opened = self._opened(method, made, volumes) if method else []
            if opened and not made and not isinstance(model, Model) and samples != 0:
                trained, seen, _ = opened[0]
                usual = max(SAMPLES[0], min(SAMPLES[1], len(seen.split.training.members)))
                made = self._synthetic(of_model.samples_of(trained, seen, samples or usual))
            if not made:
                return judged(opened[0].real, Batch(), opened, self._attacks)
            grid, own = grid_for(self._train, made, volumes, self._size, self._reading.window)
            real = self._view(grid)
            with Steps(self._console)("read the synthetic images") as progress:
                found = made.loaded(own, real.facts.window, progress)
            self._warn(f"{made.path}: {each}" for each in found.warnings)
            batch = examine_batch(found, real, self._attacks, self._spaces, pieces)
            return judged(real, batch, opened, self._attacks)

    def _synthetic(self, images: Images) -> Source:
        return Source.of("synthetic", images, self._reading, self._train, synthetic=True)

    def _opened(
        self, method: Method[Generator], made: Source | None, volumes: bool
    ) -> list[Opened]:
        """The model, with the real images in each form in which it may have seen them."""
        if self._train.in_memory and not (self._train.shown or self._reading.window):
            raise InputError(
                "train: its values lie in none of the ranges [0, 1], [-1, 1] and [0, 255], so it "
                "is not clear which are black and white to the model. Give window=(black, white)"
            )
        shape = (made or self._train).shape(volumes)
        if isinstance(method.plugin, of_model.InHand):
            shape = method.plugin.held.size or shape
        elif not volumes:
            shape = (self._size or min(SIZES, key=lambda each: abs(each - max(shape))),) * 2
        real = self._view(fits_for(self._train, shape)[0])
        trained = of_model.fitted_on(real, method, self._weights)
        shape = of_model.size_of(trained, real) or shape
        if (len(shape) == 3) != volumes:
            raise InputError("the model and the real data must both be in 2D, or both in 3D")
        opened = []
        for view in map(self._view, fits_for(self._train, shape)):
            own = trained if view is real else of_model.fitted_on(view, method, self._weights)
            opened.append(Opened(own, view, of_model.doubts_about(own, view)))
        return opened

    def _view(self, grid: Grid) -> RealView:
        view = self._views.pop(grid, None) or self._real.at(
            grid, Steps(self._console), self._device
        )
        self._views = dict([*self._views.items(), (grid, view)][-VIEWS_KEPT:])
        self._warn(view.facts.warnings)
        return view

    def _space(self, name: str) -> tuple[Method[Space], WeightsFile | str | None]:
        """With its weights, or the reason why there are none."""
        cls = self._registry.find("space", name)
        assert issubclass(cls, Space)
        wanted = (space := configure(cls, {})).plugin.weights()
        try:
            return space, find_weights(wanted, self._weights) if wanted else None
        except NotMeasured as error:
            return space, str(error)

    def _warn(self, warnings: Iterable[str]) -> None:
        """That ids are missing is told with the verdict."""
        for text in (x for x in warnings if x not in self._warned and NOT_PATIENT_LEVEL not in x):
            self._warned.add(text)
            warn(self._console, text)


def evaluate(
    train: Images,
    control: Images,
    synthetic: Images = None,
    *,
    train_patients: Any = None,
    control_patients: Any = None,
    model: Model | Generator | str | None = None,
    samples: int | None = None,
    pieces: bool = True,
    **options: Any,
) -> Evaluation:
    """The four leaks of one model, and its realism. No file is written.

    `train` are the real images that it learnt from, and `control` those of similar patients whom it
    never saw. Each set is a path, or an array or tensor of shape (n, h, w), (n, c, h, w) or, for
    volumes, (n, c, d, h, w). Give its `synthetic` images, the `model` or both. That is a
    `harness.contracts.Model`, or a generator and its files, as in "diffusers path=my-model".
    The further `options` are those of `Evaluator`. Bad input raises `InputError`.
    """
    known = inspect.signature(Evaluator).parameters
    for name in options.keys() - known:
        raise TypeError(
            unknown(
                "keyword", name, {*known, *inspect.signature(evaluate).parameters} - {"options"}
            )
        )
    ids = {"train_patients": train_patients, "control_patients": control_patients}
    return Evaluator(train, control, **ids, **options).evaluate(
        synthetic, model=model, samples=samples, pieces=pieces
    )


def _window(window: str | tuple[float, float] | None) -> Window | None:
    if window is None or isinstance(window, str):
        return parse_window(window or "auto")
    black, white = map(float, window)
    return parse_window(f"{(black + white) / 2},{white - black}")
