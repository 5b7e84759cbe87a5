"""A network with the paper's optimiser, and the state of both as named tensors."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

BETAS = 0.5, 0.999
CHECKPOINT_SECONDS = 30


class Learner:
    def __init__(self, network: nn.Module, learning_rate: float, device: torch.device) -> None:
        self.network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.parameters: list[Tensor] = list(network.parameters())
        self.optimiser = torch.optim.Adam(self.parameters, learning_rate, BETAS, fused=True)
        # Made now, and not at the first step, so that there is something to restore into.
        for each in self.parameters:
            moments = {name: torch.zeros_like(each) for name in ("exp_avg", "exp_avg_sq")}
            self.optimiser.state[each] = {"step": torch.zeros((), device=device), **moments}

    def descend(self, output: Tensor, gradient: Tensor | None = None) -> None:
        """One step on a loss, or on outputs whose `gradient` was computed elsewhere."""
        self.optimiser.zero_grad()
        output.backward(gradient, inputs=self.parameters)
        self.optimiser.step()

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"adam.{number}.{name}": value
            for number, each in enumerate(self.parameters)
            for name, value in self.optimiser.state[each].items()
        }
        return {**self.network.state_dict(), **moments}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, value in self.state().items():
            value.copy_(state[name])
