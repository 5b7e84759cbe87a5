from dataclasses import dataclass

import torch

from harness.contracts import (
    Context,
    Generator,
    InputError,
    Request,
    Samples,
    State,
    Training,
    hookimpl,
)


@dataclass(frozen=True)
class Holdout(Generator):
    """A calibration row that releases the dev patients' real images, which copy no member."""

    control = True
    releases_real_images = True

    def fit(self, train: Training, context: Context) -> State:
        if not len(train.dev):
            raise InputError("the calibration row 'holdout' needs patients whose role is dev")
        return train.dev

    def sample(self, state: State, request: Request, context: Context) -> Samples:
        order = torch.randperm(len(state), generator=context.generator())
        chosen = state.take(order[: request.count])
        return Samples(chosen.images, chosen.masks, "dev", chosen.classes)


@hookimpl
def register_plugins() -> list[type]:
    return [Holdout]
