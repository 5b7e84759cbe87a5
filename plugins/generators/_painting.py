"""What AsynDGAN's generator does once it is trained, wherever that was."""

from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor

from harness.contracts import (
    Context,
    Generator,
    InputError,
    Model,
    Request,
    Samples,
    State,
    Training,
)
from harness.toolkit import batch_size, frozen

from . import _layouts
from ._federation.networks import Painter

Masks = Literal["members", "dev", "drawn"]


class Painting(Generator):
    masks: Masks

    def vet(self, train: Training, context: Context) -> None:
        if train.members.masks is None:
            raise InputError(
                f"the generator {self.name!r} needs a mask for every image, in a manifest's "
                "column `mask`"
            )
        if self.masks == "dev" and not len(train.dev):
            raise InputError(f"{self.name}: masks = 'dev' needs patients whose role is dev")

    def sample(self, state: State, request: Request, context: Context) -> Samples:
        network = _network(state, context)
        if self.masks == "drawn":
            draws = (context.rng("mask", index) for index in range(request.count))
            masks = torch.stack([_layouts.draw(state["drawn"], rng) for rng in draws])
        else:
            order = torch.randperm(len(state[self.masks]), generator=context.generator("masks"))
            masks = state[self.masks][order[torch.arange(request.count) % len(order)]]

        @torch.no_grad()
        def paint(batch: range) -> Tensor:
            source = request.noise(batch, network.source_shape).to(context.device)
            images: Tensor = network(masks[batch].to(context.device), source)
            return images.cpu()

        size = batch_size(request.shape[-1], context)
        images = torch.cat(list(context.batched("samples", paint, request.count, size)))
        return Samples(images, masks, "nobody" if self.masks == "drawn" else self.masks)

    def model(self, state: State, context: Context) -> Model:
        network = _network(state, context)
        return Model(
            source_shape=network.source_shape,
            conditional=lambda source, masks: network(masks, source, relaxed=True),
        )


def painting_state(weights: Mapping[str, Tensor], width: int, train: Training) -> State:
    """The weights, with each kind of mask that a release may ask for."""
    assert train.members.masks is not None
    return {
        "weights": weights,
        "shape": train.members.shape,
        "width": width,
        "members": train.members.masks,
        "dev": train.dev.masks,
        "drawn": _layouts.summarise(train.members.masks),
    }


def _network(state: State, context: Context) -> Painter:
    return frozen(Painter(state["shape"], state["width"]), state["weights"], context)
