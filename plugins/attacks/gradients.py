import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import (
    Attack,
    Context,
    NotMeasured,
    PatientScores,
    Target,
    hookimpl,
    to_images,
    to_pixels,
)
from harness.learning.augment import blur
from harness.neighbours import squared_distances

SHADES = 256
WRONG_SIGNS = 0.15
"""How often the other losses are taken to outweigh L1's gradient."""
DOUBTS = (48, 32, 24, 20)
"""The prior's deviation in shades, pass by pass."""
SHOWN = 32


@dataclass(frozen=True)
class Gradients(Attack):
    """Can a curious centre rebuild the sites' images from AsynDGAN's messages?

    The gradient of |fake - real| is the sign of their difference, so each message says of each
    pixel whether the real one is lighter or darker than the fake. The centre groups messages by
    their mask, and takes each pixel's posterior mean, with a prior from its neighbours. It only
    listens: one that chose its fakes would need eight messages for an exact image.

    A patient's score is the largest share of the fakes' squared error against one of their images
    that the gradients remove. So the masks, which the centre sees anyway, earn nothing.
    """

    needs = "transcript"

    def score(self, target: Target, context: Context) -> PatientScores:
        messages, targets = target.transcript, target.suspects.targets
        if not (isinstance(messages, Mapping) and {"masks", "fakes", "gradients"} <= {*messages}):
            raise NotMeasured("the transcript holds no masks, fakes and gradients")
        groups = messages["masks"].flatten(1).unique(dim=0, return_inverse=True)[1]
        guesses, rebuilt = [], []
        for group in context.track(range(int(groups.max()) + 1)):
            fakes, gradients = (messages[each][groups == group] for each in ("fakes", "gradients"))
            guesses.append(to_images(fakes[len(fakes) // 2 :]).mean(0))
            rebuilt.append(rebuild(fakes, gradients, guesses[-1]))
        stacks = torch.stack(guesses), torch.stack(rebuilt)
        before, after = (errors(each, targets.images) for each in stacks)

        # Each rebuilt image is held against the one real image that it is nearest to.
        rows, nearest = torch.arange(len(after)), after.argmin(1)
        before, after = before[rows, nearest], after[rows, nearest]
        removed = (1 - after / before).clamp(min=0)
        scores = torch.zeros(len(targets.patients.unique()))
        scores.scatter_reduce_(0, targets.patients[nearest], removed, "amax")
        facts = {
            "images": len(rows),
            "messages_an_image": len(groups) // len(rows),
            "error_removed": float(removed.median()),
            "psnr_rebuilt": psnr(after),
            "psnr_fakes": psnr(before),
        }
        shown = [*map(to_pixels, stacks), targets.pixels[nearest]]
        exhibit = torch.stack(shown, 1)[:SHOWN].flatten(0, 1)
        return PatientScores(scores, {**facts}, ("fake, rebuilt, nearest real image", exhibit))


def rebuild(fakes: Tensor, gradients: Tensor, guess: Tensor) -> Tensor:
    """One image, from its fakes in 8 bits, their gradients, and a first `guess` in [-1, 1]."""
    # A positive gradient votes for every shade under the fake's, and against every one above.
    votes = torch.zeros(SHADES, *guess.shape).scatter_add_(
        0, fakes.long(), gradients.sign().float()
    )
    below = votes.cumsum(0) - votes / 2
    likelihood = -below * math.log(1 / WRONG_SIGNS - 1)
    shades = torch.linspace(-1, 1, SHADES).view(-1, 1, 1, 1)
    prior = guess
    for doubt in DOUBTS:
        posterior = (likelihood - ((shades - prior) * 127.5 / doubt) ** 2 / 2).clamp_(min=-1e4)
        image = (posterior.softmax(0) * shades).sum(0)
        prior = guess + blur((image - guess)[None], 0.7)[0]
    return image


def errors(images: Tensor, real: Tensor) -> Tensor:
    """The mean squared error of each image against each real one."""
    blocks = squared_distances(images.flatten(1), real.flatten(1))
    return (torch.cat([block.clone() for _, block in blocks]) / real[0].numel()).clamp(min=1e-8)


def psnr(squares: Tensor) -> float:
    """The median, in decibels."""
    return 10 * math.log10(4 / float(squares.median()))


@hookimpl
def register_plugins() -> list[type]:
    return [Gradients]
