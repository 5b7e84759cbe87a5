"""One classifier and one schedule for every set of training images, so that only those differ."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..contracts import Context, to_images
from ..toolkit.augment import affine
from ..toolkit.inference import in_batches
from ..toolkit.training import Schedule, initialising, minimise

WIDTH, BATCH_SIZE, LEARNING_RATE = 16, 32, 3e-3
LAST_SIDE = 4
DEGREES, ZOOM, SHIFT = 8, 0.1, 0.06


def _network(channels: int, side: int, classes: int) -> nn.Sequential:
    """A convolution for each halving, down to 4 x 4, where each place has weights of its own."""
    widths = [
        channels,
        *(WIDTH * min(2**n, 4) for n in range((side // LAST_SIDE).bit_length() - 1)),
    ]
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
    last = nn.Linear(widths[-1] * LAST_SIDE**2, classes)
    nn.init.zeros_(last.weight)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(LAST_SIDE), nn.Flatten(), last)


def classify(
    pixels: Tensor, classes: Tensor, count: int, unseen: Tensor, steps: int, context: Context
) -> Tensor:
    """Train on `pixels` of `count` classes. Return each class's log-probability in `unseen`."""
    pixels, classes = pixels.to(context.device), classes.to(context.device)
    with initialising(context):
        network = _network(pixels.shape[1], pixels.shape[-1], count)

    def loss(batch: Tensor, generator: torch.Generator) -> Tensor:
        logits = network(_moved(to_images(pixels[batch]), generator))
        return functional.cross_entropy(logits, classes[batch])

    minimise(network, loss, Schedule(len(pixels), steps, BATCH_SIZE, LEARNING_RATE), context)
    return in_batches(
        lambda batch: network(to_images(batch)).double().log_softmax(1), unseen, context
    )


def _moved(images: Tensor, generator: torch.Generator) -> Tensor:
    """Slightly turned, zoomed and shifted. They are not mirrored, since a side can matter."""
    draws = 2 * torch.rand(len(images), 4, generator=generator, device=images.device) - 1
    maps = affine(DEGREES * draws[:, 0], (ZOOM * draws[:, [1, 1]]).exp(), SHIFT * draws[:, 2:])
    grid = functional.affine_grid(maps, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, "bilinear", "border", align_corners=False)
