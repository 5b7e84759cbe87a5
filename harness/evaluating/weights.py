"""The model of an evaluation: opening it, trying it out, sampling it and attacking it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..cache.pretrained import find_weights
from ..contracts import (
    Attack,
    Context,
    Fitted,
    Generator,
    Model,
    Request,
    State,
    Suspects,
    Training,
)
from ..engine.task import data, plugin_of, stage
from ..errors import InputError, NotMeasured
from ..examine import Findings, examine_weights
from ..measures.attacks import require_conditions
from ..measures.reader import ResultReader
from ..release.generate import sample_pool
from ..release.plan import ReleasePlan
from ..release.pool import FittedGenerator
from ..statistics.leak import Leak
from ..suites.method import Method, configure, method_of
from ..suites.one_method import name_and_parameters
from ..suites.registry import Registry
from ..toolkit.inference import batch_size
from .real import RealView

TRIED = 16
USELESS = (
    "the model takes noise off its training images no better than their plain mean does, so a leak "
    "of its weights could be hidden. If it has been trained, check its range, scheduler and size"
)
ASKEW = (
    "the model knows the real images better when they are {}, so it may have seen them so. Give "
    "them as it saw them, or a leak of its weights could be hidden"
)
CLEARLY = 0.8
"""The share of its error that a model must get under, for images in another form."""
HOW = (
    "Give a generator and its files, as in 'diffusers path=my-model', or a "
    "harness.contracts.Model. harness.toolkit.diffusion_model(network, scheduler) makes one"
)


class Opened(NamedTuple):
    trained: FittedGenerator
    real: RealView
    """In one form in which it may have seen them."""
    doubts: list[str]


@dataclass(frozen=True)
class InHand(Generator):
    """A `Model` that the caller holds."""

    held: Model

    def fit(self, train: Training, context: Context) -> State:
        return None

    def sample(self, state: State, request: Request, context: Context) -> Tensor:
        raise NotMeasured("its samples must be given")

    def model(self, state: State, context: Context) -> Model:
        return self.held


def method_for(model: object, registry: Registry) -> Method[Generator]:
    """Nothing is loaded yet."""
    if isinstance(model, Model):
        return method_of(InHand(model))
    if isinstance(model, Generator):
        return method_of(model)
    if not isinstance(model, str):
        raise InputError(f"a {type(model).__name__} cannot be the model. {HOW}")
    name, parameters = name_and_parameters(model, "--model")
    if ("generator", name) not in registry.plugins:
        raise InputError(f"the model {name!r} is no generator. {HOW}")
    cls = registry.find("generator", name)
    assert issubclass(cls, Generator)
    return configure(cls, parameters)


def fitted_on(real: RealView, method: Method[Generator], folder: Path | None) -> FittedGenerator:
    """Loaded, or else trained on the training images."""
    needs, plugin = [], method.plugin
    while plugin:
        needs.append(plugin.needed_weights())
        plugin = plugin.builds_on()  # type: ignore[assignment]
    try:
        weights = {each: find_weights(each, folder) for each in needs if each}
    except NotMeasured as error:
        raise InputError(f"{method.name} needs a pretrained model, and {error}") from error
    plan = ReleasePlan(real.split, real.split, weights, lambda each: each.name, str)
    fitted = plan.fit(method, "or load the model", plan.usual.training, real.seed)
    for task in (*plan.vettings, fitted):
        real.memory.result(task)
    return FittedGenerator("the model", method, fitted, real.cohort.suspects)


def size_of(trained: FittedGenerator, real: RealView) -> tuple[int, ...]:
    """That which the model states, if any."""
    task = _size.task("open the model")(plugin_of(trained.generator), trained.fitted.output)
    return real.memory.result(task)


def samples_of(trained: FittedGenerator, real: RealView, count: int) -> Tensor:
    parts = real.split
    pool = sample_pool.task("sample the model", real.seed)(
        plugin_of(trained.generator),
        trained.fitted.output,
        data("field of view", parts.field_of_view).output,
        count,
        parts.training.members.shape,
        parts.training.class_names,
    )
    return real.memory.result(pool).pixels


def doubts_about(trained: FittedGenerator, real: RealView) -> list[str]:
    """Or an `InputError`, if the attacks could not use it."""
    cohort = real.cohort
    task = _tried.task("try the model")(
        plugin_of(trained.generator),
        trained.fitted.output,
        cohort.suspects.output,
        cohort.member.output,
    )
    return real.memory.result(task)


def attacked(
    opened: Sequence[Opened],
    real: RealView,
    attacks: Sequence[Method[Attack]],
    causes: dict[str, str],
) -> tuple[Findings, list[Leak], list[str]]:
    """What the form of the images shows that shows most, all forms' leaks, and any doubts.

    Its p-values pay for having tried all forms.
    """
    on_weights, forms = [each for each in attacks if each.plugin.needs == "model"], []
    for trained, view, doubts in opened:
        if not view.split.is_member.equal(real.split.is_member):
            raise InputError("at the model's size, some patients have the very same images")
        examination = examine_weights(trained, view.cohort, on_weights)
        forms.append((examination.findings(ResultReader(view.memory, causes)), doubts))

    def largest(found: Findings) -> float:
        return max((each.estimate for each in found.attacks.values() if each), default=0)

    best, doubts = max(forms, key=lambda pair: largest(pair[0]))
    results = {
        name: x and x.model_copy(update={"p_value": min(1.0, len(opened) * x.p_value)})
        for name, x in best.attacks.items()
    }
    return (
        replace(best, attacks=results),
        [x for each, _ in forms for x in each.leaks.values()],
        doubts,
    )


@contextmanager
def without_dropout(model: object) -> Iterator[None]:
    """For the networks that a `Model` holds as they are, in the middle of their training."""
    parts = vars(model).values() if isinstance(model, Model) else ()
    modes = {x: x.training for each in parts if isinstance(each, nn.Module) for x in each.modules()}
    try:
        for each in modes:
            each.training = False
        yield
    finally:
        for each, mode in modes.items():
            each.training = mode


@stage("vet")
def _size(context: Context, generator: Generator, fitted: Fitted) -> tuple[int, ...]:
    return generator.model(fitted.state, context).size


@stage("vet")
@torch.no_grad()
def _tried(
    context: Context, generator: Generator, fitted: Fitted, suspects: Suspects, member: Tensor
) -> list[str]:
    model, targets = generator.model(fitted.state, context), suspects.targets
    require_conditions(model, targets, member)
    if not model.denoises:
        return []
    rows = member[targets.patients].nonzero()[:, 0]
    errors, learnt, others = list[Tensor](), list[Tensor](), defaultdict(list)
    for batch in rows[:: 1 + len(rows) // TRIED].split(batch_size(targets.shape[1:], context)):
        chosen = targets.take(batch)
        told, images = model.given(chosen.condition), chosen.images.to(context.device)
        noise = torch.randn(told.noise_shape_for(images), generator=context.generator()).to(images)
        errors.append(told.denoising_error(images, noise, 0.5))
        if errors[-1].shape != (len(batch),) or not errors[-1].isfinite().all():
            raise InputError("the model must give one finite denoising error for each image")
        if not learnt and not errors[0].allclose(told.denoising_error(images, noise, 0.5), 1e-3):
            raise InputError(
                "the model answers the same question in different ways, which would hide a leak. "
                "Call eval() on its network, to turn dropout off"
            )
        learnt.append(told.encode(images))
        for name, changed in _other_forms(images):
            others[name].append(told.denoising_error(changed, noise, 0.5))
    # Other errors may be in other units.
    variance = torch.cat(learnt).var(0).mean()
    is_useless = torch.cat(errors).mean() >= variance / (1 + variance)
    form, least = min(
        ((x, torch.cat(y).mean()) for x, y in others.items()), key=lambda x: float(x[1])
    )
    if least < CLEARLY * torch.cat(errors).mean():
        return [ASKEW.format(form)]
    return [USELESS] if (model.velocity or model.denoiser) and is_useless else []


def _other_forms(images: Tensor) -> Iterator[tuple[str, Tensor]]:
    """As other readers of the same files give them."""
    yield "negatives", -images
    yield "upside down", images.flip(-2)
    if images.shape[2] == images.shape[-1]:
        yield "transposed", images.transpose(2, -1)
        yield "turned by a quarter", images.rot90(1, (2, -1))
