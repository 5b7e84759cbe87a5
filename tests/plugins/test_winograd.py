import pytest
import torch
from harness_plugins.generators._winograd import TRANSFORMS, Convolution, winograd
from torch.nn import functional


def gap(found, wanted):
    return float((found.detach() - wanted.detach()).norm() / wanted.detach().norm())


@pytest.mark.parametrize("side", TRANSFORMS)
def test_it_is_the_convolution_with_the_same_first_and_second_derivatives(side):
    draw = torch.Generator().manual_seed(side)
    x = torch.randn(3, 5, side, side, generator=draw).requires_grad_()
    weight = torch.randn(7, 5, 3, 3, generator=draw).requires_grad_()

    def derivatives(y):
        first = torch.autograd.grad(y.square().sum(), (x, weight), create_graph=True)
        return y, *first, *torch.autograd.grad(first[0].square().sum(), (x, weight))

    exact = derivatives(functional.conv2d(x.double(), weight.double(), padding=1))
    assert max(map(gap, derivatives(winograd(x, weight)), exact)) < 1e-5


@pytest.mark.parametrize("shape", [(16, 48, 8, 8), (16, 48, 6, 6), (16, 48, 4, 8), (2, 48, 8, 8)])
def test_a_layer_loads_a_plain_convolution_and_agrees_with_it_at_any_shape(shape):
    plain, layer = torch.nn.Conv2d(48, 48, 3, padding=1), Convolution(48)
    layer.load_state_dict(plain.state_dict())
    x = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    assert gap(layer(x[0]), plain(x[0])) < 1e-5
    assert gap(torch.vmap(layer)(x), torch.vmap(plain)(x)) < 1e-5
