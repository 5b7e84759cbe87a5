"""A small encoder that gives a disguised image the vector of its original."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..contracts import Context, State
from ..toolkit.augment import Augmentation, nt_xent
from ..toolkit.inference import frozen
from ..toolkit.resizing import resized
from ..toolkit.training import Schedule, initialising, minimise

SIDE = 32
BATCH_SIZE = 128
TEMPERATURE = 0.1
VIEWS = Augmentation(
    degrees=22, zoom=0.2, stretch=0.1, shift=0.13, gamma=0.6, contrast=0.25, blur=1.8, noise=0.16
)


def small_grey(images: Tensor) -> Tensor:
    """What the encoder looks at. Colour is left out, since it is the easiest thing to change."""
    return resized(images.mean(1, keepdim=True), SIDE)


def fit_encoder(images: Tensor, inside: Tensor, steps: int, context: Context) -> State:
    """Train on the `small_grey` of real images. Nothing tells it who is a member."""
    images, inside = images.to(context.device), inside.to(context.device)
    with initialising(context):
        network = _network()

    def loss(batch: Tensor, generator: torch.Generator) -> Tensor:
        # Searches try every pose, so some images stand in wrong ones, as things to be told apart.
        upright, posed = images[batch].tensor_split([2 * len(batch) // 3])
        parts = enumerate(posed.tensor_split(7), 1)
        posed = torch.cat([(part.flip(3) if k > 3 else part).rot90(k, (2, 3)) for k, part in parts])
        views = VIEWS(_damaged(torch.cat([upright, posed] * 2), generator), generator)
        first, second = network(_standardised(views, inside)).chunk(2)
        return nt_xent(first, second, TEMPERATURE)

    return minimise(network, loss, Schedule(len(images), steps, BATCH_SIZE, 3e-3), context)


def load_encoder(weights: State, inside: Tensor, context: Context) -> Callable[[Tensor], Tensor]:
    """A function from a batch of `small_grey` images to unit vectors."""
    network = frozen(_network(), weights, context)
    inside = inside.to(context.device)
    return lambda images: functional.normalize(network(_standardised(images, inside)))


def _damaged(views: Tensor, generator: torch.Generator) -> Tensor:
    """Uneven brightness on some views, a black patch on some, and cut edges on some."""

    def draw(*shape: int) -> Tensor:
        return torch.rand(len(views), *shape, generator=generator, device=views.device)

    knots = (draw(1, 3, 3) - 0.5) * 0.7 * (draw(1, 1, 1) < 0.25)
    shading = functional.interpolate(knots, SIDE, mode="bilinear").exp()
    places = torch.linspace(0, 1, SIDE, device=views.device)
    rows, columns = ((places - draw(2, 1)).abs() < 0.16 * draw(1, 1).sqrt()).unbind(1)
    patch = rows[:, None, :, None] & columns[:, None, None, :] & (draw(1, 1, 1) < 0.2)
    rows, columns = ((places - 0.38 - 0.24 * draw(2, 1)).abs() > 0.5).unbind(1)
    cut = (rows[:, None, :, None] | columns[:, None, None, :]) & (draw(1, 1, 1) < 0.4)
    return ((views + 1) * shading - 1).clamp(max=1).masked_fill(patch | cut, -1)


def _standardised(images: Tensor, inside: Tensor) -> Tensor:
    """Mean 0 and deviation 1 in the field of view, and 0 beyond, where a release may be masked."""
    weights = inside / inside.sum()
    centred = images - (images * weights).sum((2, 3), keepdim=True)
    return (
        centred * inside * ((centred.square() * weights).sum((2, 3), keepdim=True) + 1e-4).rsqrt()
    )


def _network() -> nn.Module:
    def unit(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Module:
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, 1, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

    return nn.Sequential(
        unit(1, 24, 4, 2),
        unit(24, 48, 3, 2),
        unit(48, 48, 3, 1),
        unit(48, 96, 3, 2),
        unit(96, 96, 3, 1),
        nn.Flatten(),
        nn.Linear(96 * (SIDE // 8) ** 2, 256, bias=False),
        nn.BatchNorm1d(256),
        nn.ReLU(inplace=True),
        nn.Linear(256, 128),
    )
