"""A site: the only party that sees its images. It sends masks and gradients, and nothing else."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from harness.contracts import Context, to_images
from harness.toolkit import initialising

from .frames import Frame, Link
from .learner import Learner
from .networks import PatchGAN
from .perceptual import PerceptualLoss
from .recipe import GANRecipe

PairedLoss = Callable[[Tensor, Tensor], Tensor]
"""Of fakes against the real images that have the same masks."""

MOST_STEPS = 10**9


class TrainingSite:
    def __init__(
        self,
        pixels: Tensor,
        masks: Tensor,
        discriminator: nn.Module,
        paired: PairedLoss | None,
        recipe: GANRecipe,
        context: Context,
    ) -> None:
        self.pixels, self.masks, self.paired = pixels, masks, paired
        self.batch_size, self.context = recipe.batch_size, context
        self.learner = Learner(discriminator, recipe.learning_rate, context.device)
        self._answered: tuple[int, Tensor, Tensor] | None = None
        """The latest step, its fakes and their gradient."""

    def batch(self, step: int) -> Tensor:
        """Each image comes once an epoch, in an order that depends on the step alone."""
        count, start = len(self.pixels), step * self.batch_size
        epochs = range(start // count, (start + self.batch_size - 1) // count + 1)
        orders = [torch.randperm(count, generator=self.context.generator(e)) for e in epochs]
        return torch.cat(orders)[start % count :][: self.batch_size]

    def gradient(self, batch: Tensor, fakes: Tensor) -> Tensor:
        """Update the discriminator, and then differentiate the generator's loss by the fakes."""
        device, judge = self.context.device, self.learner.network
        real, masks = to_images(self.pixels[batch].to(device)), self.masks[batch].to(device)
        fakes = fakes.detach().to(device)
        errors = softplus(-judge(masks, real)).mean() + softplus(judge(masks, fakes)).mean()
        self.learner.descend(errors / 2)
        loss = softplus(-judge(masks, fakes.requires_grad_())).mean()
        if self.paired:
            loss = loss + self.paired(fakes, real)
        return torch.autograd.grad(loss, fakes)[0]

    def take_part(self, link: Link, draw: Frame) -> int:
        """The iteration that the centre's "draw" begins. Returns its step."""
        step = draw.number("step", 0, MOST_STEPS)
        batch = self.batch(step)
        link.send("masks", {"masks": self.masks[batch]})
        shape = len(batch), *self.pixels.shape[1:]
        fakes = link.receive("fakes").tensor("fakes", torch.float32, shape)
        # The centre repeats an iteration that it gave up. The discriminator must not learn twice.
        last = self._answered
        if last is None or last[0] != step or not torch.equal(last[1], fakes):
            last = self._answered = step, fakes, self.gradient(batch, fakes)
        link.send("gradient", {"gradient": last[2]})
        return step


def open_site(
    pixels: Tensor,
    labels: Tensor,
    recipe: GANRecipe,
    paired: bool,
    weights: Mapping[str, Tensor],
    context: Context,
) -> TrainingSite:
    """The paper's site. Unless `paired`, no fake is ever compared with a real image."""
    perceptual = None
    if paired and recipe.perceptual != "none":
        perceptual = PerceptualLoss(recipe.perceptual, weights).to(context.device)

    def loss(fakes: Tensor, real: Tensor) -> Tensor:
        l1 = recipe.l1 * (fakes - real).abs().mean()
        return l1 + recipe.perceptual_weight * perceptual(fakes, real) if perceptual else l1

    with initialising(context):
        discriminator = PatchGAN(recipe.channels, recipe.width)
    return TrainingSite(
        pixels, outlines(labels), discriminator, loss if paired else None, recipe, context
    )


def outlines(labels: Tensor) -> Tensor:
    """Masks as they leave a site: 1 on any label."""
    return (labels > 0).to(torch.uint8)
