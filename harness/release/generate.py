"""Fitting a generator, and sampling its pool."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..cache.pretrained import WeightsFile, refused_by_name
from ..contracts import Context, Fitted, Generator, Request, Samples, State, Training, to_pixels
from ..engine.task import stage
from ..errors import ContractError
from . import checks
from .facts import checked_facts
from .pool import Pool

MOST_OVERSHOOT = 8
OWNERS = ("members", "dev", "nobody")


@stage("vet")
def vet_generator(
    context: Context, generator: Generator, training: Training, weights: WeightsFile | None
) -> None:
    generator.vet(training, _with_weights(context, generator, weights))


@stage("fit generator", trains=True)
def fit_generator(
    context: Context,
    generator: Generator,
    training: Training,
    weights: WeightsFile | None,
    base: Fitted | None = None,
) -> Fitted:
    context = replace(context, base=base.state if base else None)
    result = generator.fit(training, _with_weights(context, generator, weights))
    fitted = result if isinstance(result, Fitted) else Fitted(result)
    return replace(fitted, facts=checked_facts(fitted.facts))


def _with_weights(context: Context, generator: Generator, weights: WeightsFile | None) -> Context:
    wanted = generator.needed_weights()
    with refused_by_name(weights, wanted.model if wanted else generator.name):
        return replace(context, weights=weights.tensors() if weights else {})


@stage("sample")
def sample_pool(
    context: Context,
    generator: Generator,
    fitted: Fitted,
    field_of_view: Tensor,
    count: int,
    shape: tuple[int, ...],
    class_names: Sequence[str] = (),
) -> Pool:
    request, known = Request(count, shape, context.seed), len(class_names)
    parts = [
        _in_8_bits(each, shape, field_of_view, known)
        for each in _batches(generator, fitted.state, request, context)
    ]
    made = sum(len(each.images) for each in parts)
    least = 1 if generator.control or generator.trained_elsewhere else count
    if not least <= made <= count:
        raise ContractError(f"{count} images were asked for, and {made} returned")
    pixels, facts = torch.cat([each.images for each in parts]), fitted.facts
    masks = _joined("masks", [each.masks for each in parts])
    classes = _joined("classes", [each.classes for each in parts])
    if masks is not None:
        # This is published, so it cannot be a plugin's own words.
        whose = parts[0].masks_of
        is_stated = whose in OWNERS and all(each.masks_of == whose for each in parts)
        facts = {**facts, "masks_of": whose if is_stated else "not stated"}
    if classes is None:
        return Pool(pixels, masks, facts)
    return Pool(pixels, masks, {**facts, "classes": known}, classes, tuple(class_names))


def _batches(
    generator: Generator, state: State, request: Request, context: Context
) -> Iterator[Samples]:
    """A subclass that changes `sample` must not be passed over for its parent's batches."""
    defined = (vars(each).keys() & {"sample", "sample_batches"} for each in type(generator).__mro__)
    owner = type(generator) if "sample_batches" in next(filter(None, defined)) else Generator
    for each in owner.sample_batches(generator, state, request, context):
        yield each if isinstance(each, Samples) else Samples(each)


def _in_8_bits(
    samples: Samples, shape: tuple[int, ...], field_of_view: Tensor, known: int
) -> Samples:
    """Checked samples, with pixels for images. `known` is how many classes the data has."""
    images = checks.finite("the images", samples.images, (None, *shape))
    if not len(images):
        raise ContractError("no images were returned")
    # Values from 0 to 255 would be clipped to white, and white looks perfectly private.
    if not images.is_floating_point() or max(-images.min(), images.max()) > MOST_OVERSHOOT:
        raise ContractError(
            f"images must be floats in [-1, 1], not {images.dtype} from {images.min():g} to "
            f"{images.max():g}"
        )
    masks = classes = None
    if samples.masks is not None:
        masks = checks.finite("the masks", samples.masks, (len(images), *shape[1:])).int()
    if samples.classes is not None and known:
        classes = checks.indices("the classes", samples.classes, len(images), known, distinct=False)
    pixels = torch.cat([to_pixels(chunk) * field_of_view for chunk in images.split(256)])
    return Samples(pixels, masks, samples.masks_of, classes)


def _joined(what: str, parts: list[Tensor | None]) -> Tensor | None:
    given = [each for each in parts if each is not None]
    if given and len(given) < len(parts):
        raise ContractError(f"some batches have {what}, and others have none")
    return torch.cat(given) if given else None
