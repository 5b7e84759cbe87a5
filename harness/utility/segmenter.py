"""One U-Net and one schedule for every set of training images, so that only the images differ."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..contracts import Context, to_images
from ..toolkit.augment import affine
from ..toolkit.inference import in_batches
from ..toolkit.training import Schedule, initialising, minimise

WIDTH, BATCH_SIZE, LEARNING_RATE = 12, 16, 3e-3
DEGREES, ZOOM = 15, 0.15


def _twice(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        convolution = nn.Conv2d(channels, outputs, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class Segmenter(nn.Module):
    """From images to the logit, for each pixel, that it has a label."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        widths = [WIDTH * 2**level for level in range(3 if side <= 64 else 4)]
        self.down = nn.ModuleList(map(_twice, [channels, *widths], widths))
        self.up = nn.ModuleList(_twice(3 * width, width) for width in reversed(widths[:-1]))
        self.last = nn.Conv2d(WIDTH, 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        # Each channel is standardised, in place of the paper's normalising of stains.
        deviation, mean = torch.std_mean(images, (2, 3), keepdim=True)
        x, skips = (images - mean) / (deviation + 0.02), list[Tensor]()
        for level in self.down:
            x = level(functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for level, skip in zip(self.up, reversed(skips[:-1]), strict=True):
            x = level(torch.cat([functional.interpolate(x, scale_factor=2), skip], 1))
        logits: Tensor = self.last(x)[:, 0]
        return logits


def segment(pixels: Tensor, labels: Tensor, unseen: Tensor, steps: int, context: Context) -> Tensor:
    """Train on `pixels` and their `labels`, and return where it finds labels in `unseen` pixels."""
    pixels, truth = pixels.to(context.device), (labels > 0).to(context.device)
    with initialising(context):
        network = Segmenter(pixels.shape[1], pixels.shape[-1])
    # From even odds, rare labels would take most of a short training to become rare.
    nn.init.constant_(network.get_parameter("last.bias"), float(truth.float().mean().logit(1e-3)))

    def loss(batch: Tensor, generator: torch.Generator) -> Tensor:
        both = _moved(torch.cat([to_images(pixels[batch]), truth[batch, None]], 1), generator)
        logits, wanted = network(both[:, :-1]), both[:, -1]
        found = logits.sigmoid()
        dice = (2 * (found * wanted).sum() + 1) / (found.sum() + wanted.sum() + 1)
        total: Tensor = functional.binary_cross_entropy_with_logits(logits, wanted) + 1 - dice
        return total

    minimise(network, loss, Schedule(len(pixels), steps, BATCH_SIZE, LEARNING_RATE), context)
    return in_batches(lambda batch: network(to_images(batch)) > 0, unseen, context)


def _moved(images: Tensor, generator: torch.Generator) -> Tensor:
    """Mirrored, turned and zoomed. The nearest pixel is taken, since blur would not be real."""
    draws = 2 * torch.rand(3, len(images), generator=generator, device=images.device) - 1
    zoom = (ZOOM * draws[1]).exp()
    scales = torch.stack([zoom.copysign(draws[2]), zoom], 1)
    maps = affine(DEGREES * draws[0], scales, 0 * scales)
    grid = functional.affine_grid(maps, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, "nearest", "reflection", align_corners=False)
