from dataclasses import dataclass

from torch import Tensor

from harness.contracts import Context, Generator, Request, State, Training, hookimpl


@dataclass(frozen=True)
class Noise(Generator):
    """Control: Gaussian noise, perfectly private and perfectly useless."""

    control = True

    def fit(self, train: Training, context: Context) -> State:
        return None

    def sample(self, state: State, request: Request, context: Context) -> Tensor:
        return (request.noise(range(request.count)) / 2).clamp(-1, 1)


@hookimpl
def register_plugins() -> list[type]:
    return [Noise]
