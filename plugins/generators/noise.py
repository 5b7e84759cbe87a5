from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Context, Generator, Request, Samples, State, Training, hookimpl


@dataclass(frozen=True)
class Noise(Generator):
    """A calibration row that releases Gaussian noise, which is perfectly private and useless.

    If the data has classes, each image gets one at random.
    """

    control = True

    def fit(self, train: Training, context: Context) -> State:
        return len(train.class_names) or None

    def sample(self, state: State, request: Request, context: Context) -> Tensor | Samples:
        everything = range(request.count)
        images = (request.noise(everything) / 2).clamp(-1, 1)
        if state is None:
            return images
        return Samples(images, classes=request.classes(everything, torch.ones(state)))


@hookimpl
def register_plugins() -> list[type]:
    return [Noise]
