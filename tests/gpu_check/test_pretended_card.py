"""The pretence itself: it must refuse what CUDA refuses, and allow what CUDA allows."""

import pytest
import torch

from pretended_card import DevicesMet, pretended_card

REFUSED = {
    "arithmetic": lambda card, cpu: card + cpu,
    "a list of tensors": lambda card, cpu: torch.cat([card, cpu]),
    "a stack of scalars": lambda card, cpu: torch.stack([card.sum(), cpu.sum()]),
    "a sum kept on the CPU": lambda card, cpu: cpu.sum().add_(card.sum()),
    "a network left behind": lambda card, cpu: torch.nn.Linear(3, 1)(card),
    "an input left behind": lambda card, cpu: torch.nn.Linear(3, 1).to(card.device)(cpu),
    "indices from the card": lambda card, cpu: cpu[card.argsort()],
    "values from the CPU": lambda card, cpu: card.__setitem__(cpu.argsort(), cpu),
    "NumPy": lambda card, cpu: card[1:].detach().numpy(),
    "the CPU's generator": lambda card, cpu: torch.rand(
        3, generator=torch.Generator(), device=card.device
    ),
    "the card's generator": lambda card, cpu: torch.rand(3, generator=torch.Generator("cuda")),
    "a gradient": lambda card, cpu: torch.autograd.grad(card.requires_grad_().sum(), card)[0] * cpu,
    "under vmap": lambda card, cpu: torch.vmap(lambda x: x * 2)(card) + cpu,
}
ALLOWED = {
    "a scalar": (lambda card, cpu: card * cpu.sum(), "cuda"),
    "indices from the CPU": (lambda card, cpu: card[cpu.argsort()], "cuda"),
    "a copy to the card": (lambda card, cpu: card.copy_(cpu), "cuda"),
    "a copy from it": (lambda card, cpu: cpu.copy_(card), "cpu"),
    "a move": (lambda card, cpu: cpu.to(card) + card, "cuda"),
    "a move back": (lambda card, cpu: card.cpu() + cpu, "cpu"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_it_refuses(case):
    with pretended_card():
        card, cpu = torch.ones(3, device="cuda"), torch.ones(3)
        with pytest.raises(DevicesMet):
            REFUSED[case](card, cpu)


@pytest.mark.parametrize("case", ALLOWED)
def test_it_allows(case):
    operation, place = ALLOWED[case]
    with pretended_card():
        cpu = torch.ones(3)
        assert operation(cpu.cuda(), cpu).device.type == place
        assert cpu.device.type == "cpu"
