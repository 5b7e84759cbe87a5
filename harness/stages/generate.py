"""Fitting a generator, and sampling its pool."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..cache.pretrained import WeightsFile, refused_by_name
from ..contracts import Context, Fitted, Generator, Request, Samples, Training, to_pixels
from ..contracts.record import record
from ..errors import ContractError
from . import checks
from .facts import checked_facts

MOST_OVERSHOOT = 8
OWNERS = ("members", "dev", "nobody")


@record
class Pool:
    """Candidates as they would be saved: in 8 bits, and black outside the field of view."""

    pixels: Tensor
    masks: Tensor | None
    facts: dict[str, float | int | str | bool]
    classes: Tensor | None = None
    class_names: tuple[str, ...] = ()


def vet_generator(
    context: Context, generator: Generator, training: Training, weights: WeightsFile | None
) -> None:
    generator.vet(training, _with_weights(context, generator, weights))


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


def sample_pool(
    context: Context,
    generator: Generator,
    fitted: Fitted,
    field_of_view: Tensor,
    count: int,
    shape: tuple[int, int, int],
    class_names: Sequence[str] = (),
) -> Pool:
    result = generator.sample(fitted.state, Request(count, shape, context.seed), context)
    samples = result if isinstance(result, Samples) else Samples(result)
    may_fall_short = generator.control or generator.trained_elsewhere
    images = checks.finite(
        "the images", samples.images, (None if may_fall_short else count, *shape)
    )
    if not 0 < len(images) <= count:
        raise ContractError(f"{count} images were asked for, and {len(images)} returned")
    # Values from 0 to 255 would be clipped to white, and white looks perfectly private.
    if not images.is_floating_point() or max(-images.min(), images.max()) > MOST_OVERSHOOT:
        raise ContractError(
            f"images must be floats in [-1, 1], not {images.dtype} from {images.min():g} to "
            f"{images.max():g}"
        )
    masks, facts = samples.masks, fitted.facts
    if masks is not None:
        masks = checks.finite("the masks", masks, (len(images), *shape[1:])).int()
        # This is published, so it cannot be a plugin's own words.
        whose = samples.masks_of if samples.masks_of in OWNERS else "not stated"
        facts = {**facts, "masks_of": whose}
    pixels = torch.cat([to_pixels(chunk) * field_of_view for chunk in images.split(256)])
    if samples.classes is None or not class_names:
        return Pool(pixels, masks, facts)
    known = len(class_names)
    classes = checks.indices("the classes", samples.classes, len(images), known, distinct=False)
    return Pool(pixels, masks, {**facts, "classes": known}, classes, tuple(class_names))
