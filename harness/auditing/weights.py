"""`--model`: weights that would leave with the images, and the real images as they saw them."""

from collections.abc import Callable
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from torch import Tensor

from ..cache.digests import key
from ..console.shareable import shareable_fact
from ..contracts import Context, Fitted, Generator, Suspects
from ..data.dataset import Dataset
from ..data.split import split
from ..engine.computation import Computation
from ..engine.task import Task, data, plugin_of, stage
from ..errors import InputError
from ..measures.attacks import require_conditions
from ..release.generate import fit_generator, vet_generator
from ..release.pool import FittedGenerator
from ..results.audit import AuditedModel
from ..suites.method import Method, configure
from ..suites.one_method import name_and_parameters
from ..suites.registry import Registry
from ..suites.settings import SIZES
from .case import Case

HOW = "Name one that loads weights, and then its files, as in --model 'diffusers path=my-model'"


class OpenedModel(NamedTuple):
    trained: FittedGenerator
    described: AuditedModel


def model_named(text: str, registry: Registry) -> Method[Generator]:
    """The generator that `--model` names. Nothing is loaded yet."""
    name, parameters = name_and_parameters(text, "--model")
    if ("generator", name) not in registry.plugins:
        raise InputError(f"--model: {name!r} is no generator. {HOW}")
    cls = registry.find("generator", name)
    assert issubclass(cls, Generator)
    if not cls.trained_elsewhere or cls.model is Generator.model:
        raise InputError(f"--model: the generator {name!r} does not load weights. {HOW}")
    return configure(cls, parameters, Path())


def open_model(
    model: Method[Generator],
    case: Case,
    read: Callable[[int], Dataset],
    compute: Callable[[list[Task]], Computation],
    seed: int,
) -> OpenedModel:
    """`read` gives the real images at a side.

    That must be the model's own, since it does not know a resized image for one that it has learnt.
    A model that states none is taken to have the side of the synthetic images.
    """
    side = median_low(max(each.kept.shape) for each in case.made.pictures[: len(case.made.pixels)])
    side = min(SIZES, key=lambda each: abs(each - side))

    def opened(side: int) -> tuple[FittedGenerator, int]:
        parts = split(read(side), case.roles, seed, withhold=False, mask=None)
        if len(parts.suspects.targets.patients.unique()) != len(case.split.is_member):
            raise InputError(f"--model: at {side} px, some patients have the very same images")
        training, plugin = data("training images", parts.training).output, plugin_of(model)
        compute(
            [
                vet_generator.task("check the data for the model", vets_input=True)(
                    plugin, training, None
                )
            ]
        )
        fitted = fit_generator.task("load the model", seed, vets_input=True)(plugin, training, None)
        suspects, member = (
            data("suspects for the model", parts.suspects),
            data("labels", parts.is_member),
        )
        own = side_of.task("open the model", vets_input=True)(
            plugin, fitted.output, suspects.output, member.output
        )
        return FittedGenerator("the model", model, fitted, suspects), compute([own]).result(own)

    trained, own = opened(side)
    if own not in (0, side):
        trained, side = opened(own)[0], own
    name = str(shareable_fact(model.name))
    return OpenedModel(trained, AuditedModel(generator=name, digest=key(model.public), size=side))


@stage("vet")
def side_of(
    context: Context, generator: Generator, fitted: Fitted, suspects: Suspects, member: Tensor
) -> int:
    model = generator.model(fitted.state, context)
    require_conditions(model, suspects.targets, member)
    return max(model.size, default=0)
