from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Context, Generator, Request, State, Training, hookimpl, to_images
from harness.errors import InputError


@dataclass(frozen=True)
class Holdout(Generator):
    """Control: the dev patients' real images, which owe nothing to the members."""

    control = True

    def fit(self, train: Training, context: Context) -> State:
        if not len(train.dev):
            raise InputError("the control 'holdout' needs patients whose role is dev")
        return train.dev.pixels

    def sample(self, state: State, request: Request, context: Context) -> Tensor:
        order = torch.randperm(len(state), generator=context.generator())
        return to_images(state[order[: request.count]])


@hookimpl
def register_plugins() -> list[type]:
    return [Holdout]
