from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from harness.contracts import (
    Context,
    Fitted,
    Model,
    Request,
    State,
    Training,
    hookimpl,
    require_positive,
    to_images,
)
from harness.toolkit import Schedule, affine, frozen, initialising, minimise, mixed_precision, warp

from ._gaussian import class_rows
from ._trained import NetworkGenerator, Trained, one_hot
from ._unet import GROUPS, require_ema, require_width

LATENT, SMALLEST_SIDE = 64, 4
BETAS = 0.0, 0.99
"""With momentum, two networks that play against each other go round in circles."""
SHIFT = 0.08


@dataclass(frozen=True)
class SNGAN(NetworkGenerator):
    """A generative adversarial network (Goodfellow et al. 2014) with spectral norms.

    A generator makes images from noise, and a discriminator learns to tell them from the members'.
    Both take `updates` steps, under the non-saturating loss. The discriminator has spectral norms,
    and sees every image shifted at random, which keeps it from learning a small set by heart (Zhao
    et al. 2020, arXiv 2006.10738). If the data has classes, both are told each image's class.

    Its weights are those of both networks, as in a checkpoint. It cannot denoise, so of the strong
    attacks on weights it meets `discriminator` alone.
    """

    updates: int = 4000
    width: int = 16
    batch_size: int = 32
    learning_rate: float = 1e-3
    ema: float = 0.995

    for_checks = {"updates": 4, "width": 4}

    def __post_init__(self) -> None:
        require_positive(self, "updates", "width", "batch_size", "learning_rate")
        require_width(self.width)
        require_ema(self.ema)

    def fit(self, train: Training, context: Context) -> Fitted:
        members, classes = train.members, class_rows(train)
        shares = classes.mean(0)
        with initialising(context):
            maker = Maker(members.shape, self.width, len(shares))
            judge = Judge(members.shape, self.width, len(shares))
        pixels, classes = members.pixels.to(context.device), classes.to(context.device)

        def loss(batch: Tensor, generator: torch.Generator) -> Tensor:
            """Each network's loss, with no gradient to the other, so that one step trains both."""
            own = classes[batch]
            source = torch.randn(len(batch), LATENT, generator=generator, device=own.device)
            with mixed_precision(context):
                made = maker(source, own)
            both = _shifted(torch.cat([to_images(pixels[batch]), made.float()]), generator)
            fixed = {name: each.detach() for name, each in judge.named_parameters()}
            with mixed_precision(context):
                real, fake = judge(both.detach(), own.repeat(2, 1)).chunk(2)
                judged = torch.func.functional_call(judge, fixed, (both[len(batch) :], own))
            return functional.softplus(torch.stack([-real, fake, -judged]).float()).sum(0).mean()

        schedule = Schedule(len(pixels), self.updates, self.batch_size, self.learning_rate)
        schedule = replace(schedule, anneal=False, ema=self.ema, betas=BETAS)
        both = minimise(nn.ModuleDict({"maker": maker, "judge": judge}), loss, schedule, context)
        weights = {name: both[f"maker.{name}"] for name in maker.state_dict()}
        judging = {name: both[f"judge.{name}"] for name in judge.state_dict()}
        state = {"weights": weights, "judge": judging, "shape": members.shape, "shares": shares}
        facts = {"weights": sum(each.numel() for each in maker.parameters())}
        return Fitted({**state, "has_classes": members.classes is not None}, {**facts})

    def trained(self, state: State, context: Context) -> Trained:
        shares = state["shares"]
        maker = frozen(Maker(state["shape"], self.width, len(shares)), state["weights"], context)
        judge = frozen(Judge(state["shape"], self.width, len(shares)), state["judge"], context)

        def make(source: Tensor, classes: Tensor | None) -> Tensor:
            images: Tensor = maker(source, one_hot(classes, len(shares), source))
            return images

        def draw(request: Request, batch: range, classes: Tensor | None) -> Tensor:
            return make(request.noise(batch, (LATENT,)).to(context.device), classes)

        def opened(classes: Tensor | None) -> Model:
            return Model(
                lambda source: make(source, classes),
                (LATENT,),
                discriminator=lambda images: judge(images, one_hot(classes, len(shares), images)),
            )

        return Trained(draw, opened, shares if state["has_classes"] else None)


class Maker(nn.Module):
    """From noise and classes to images. It doubles the side at each level."""

    def __init__(self, shape: tuple[int, ...], width: int, classes: int) -> None:
        super().__init__()
        widths, side = _levels(shape[-1], width)
        layers: list[nn.Module] = [
            nn.Linear(LATENT + classes, widths[-1] * side**2),
            nn.Unflatten(1, (widths[-1], side, side)),
        ]
        for inputs, outputs in pairwise(reversed(widths)):
            layers += [nn.GroupNorm(GROUPS, inputs), nn.SiLU(), nn.Upsample(scale_factor=2)]
            layers.append(nn.Conv2d(inputs, outputs, 3, padding=1))
        last = nn.Conv2d(widths[0], shape[0], 3, padding=1)
        self.layers = nn.Sequential(*layers, nn.SiLU(), last, nn.Tanh())

    def forward(self, source: Tensor, classes: Tensor) -> Tensor:
        images: Tensor = self.layers(torch.cat([source, classes], 1))
        return images


class Judge(nn.Module):
    """The discriminator. It gives the log odds that an image of a given class is real."""

    def __init__(self, shape: tuple[int, ...], width: int, classes: int) -> None:
        super().__init__()
        widths, side = _levels(shape[-1], width)
        convolutions = [nn.Conv2d(shape[0], widths[0], 3, padding=1)]
        convolutions += [nn.Conv2d(a, b, 4, 2, 1) for a, b in pairwise(widths)]
        layers = [x for each in convolutions for x in (spectral_norm(each), nn.LeakyReLU(0.2))]
        last = nn.Linear(widths[-1] * side**2, 1 + classes)
        self.layers = nn.Sequential(*layers, nn.Flatten(), last)

    def forward(self, images: Tensor, classes: Tensor) -> Tensor:
        scores: Tensor = self.layers(images)
        return scores[:, 0] + (scores[:, 1:] * classes).sum(1)


def _levels(side: int, width: int) -> tuple[list[int], int]:
    """The channels of each level from the largest down, and the side of the smallest."""
    widths = [width]
    while side % 2 == 0 and side // 2 >= SMALLEST_SIDE:
        widths, side = [*widths, min(2 * widths[-1], 8 * width)], side // 2
    return widths, side


def _shifted(images: Tensor, generator: torch.Generator) -> Tensor:
    """By whole pixels, since interpolation would blur the detail that is to be judged."""
    draws = 2 * torch.rand(len(images), 2, generator=generator, device=images.device) - 1
    shifts = (SHIFT * images.shape[-1] * draws).round() / images.shape[-1]
    return warp(images, affine(0 * shifts[:, 0], torch.ones_like(shifts), shifts))


@hookimpl
def register_plugins() -> list[type]:
    return [SNGAN]
