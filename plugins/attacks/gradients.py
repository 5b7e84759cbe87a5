import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from harness.contracts import (
    Attack,
    Context,
    ImageSet,
    NotMeasured,
    PatientScores,
    Target,
    hookimpl,
    to_images,
    to_pixels,
)
from harness.toolkit import blur, nearest

SHADES = 256
MOST_EVIDENCE = 4
"""In nats, from one message on one pixel."""
DOUBTS = (32, 20, 16, 12, 10, 10)
"""The prior's deviation in shades, pass by pass."""
GREY = 0.7
"""How much of a pixel's error its channels are taken to share."""
SHOWN = 32


@dataclass(frozen=True)
class Gradients(Attack):
    """Can the centre of AsynDGAN rebuild the hospitals' images from the gradients they send it?

    A fake is a synthetic image that the centre sends to a site. The gradient of |fake - real| is
    the sign of their difference, so each message says of each pixel whether the real one is lighter
    or darker than the fake. The centre groups messages by their mask, and takes each pixel's
    posterior mean, with a prior from its neighbours. It only listens: one that chose its fakes
    would need eight messages for an exact image.

    A patient's score is the highest correlation between what the gradients add to a fake, and what
    one of their images adds to it. So it leaves aside the masks, which the centre sees anyway.
    """

    needs = "transcript"
    heading = "Gradients"
    explanation = "Can the centre of a federation rebuild the sites' images from their messages?"

    @classmethod
    def transcript_for_checks(cls, members: ImageSet) -> dict[str, Tensor]:
        real = members.pixels.repeat(8, 1, 1, 1)
        fakes = torch.randint(SHADES, real.shape, generator=torch.Generator().manual_seed(0))
        masks = torch.arange(len(members)).repeat(8).view(-1, 1, 1)
        return {"masks": masks, "fakes": fakes.byte(), "gradients": (fakes - real).sign().float()}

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
        guess, image, real = (each.flatten(1) for each in (*stacks, targets.images))
        alike = torch.stack(
            [cosine_similarity(b - a, real - a) for a, b in zip(guess, image, strict=True)]
        )
        scores = torch.zeros(len(targets.patients.unique()))
        scores.scatter_reduce_(0, targets.patients, alike.amax(0), "amax", include_self=False)

        found = nearest(image, real).indices[:, 0]
        facts = {
            "images": len(found),
            "messages_an_image": len(groups) // len(found),
            "correlation": float(alike.gather(1, found[:, None]).median()),
            "psnr_rebuilt": psnr(image, real[found]),
            "psnr_fakes": psnr(guess, real[found]),
        }
        shown = [*map(to_pixels, stacks), targets.pixels[found]]
        exhibit = torch.stack(shown, 1)[:SHOWN].flatten(0, 1)
        return PatientScores(scores, {**facts}, ("fake, rebuilt, nearest real image", exhibit))


def rebuild(fakes: Tensor, gradients: Tensor, guess: Tensor) -> Tensor:
    """One image, from its fakes in 8 bits, their gradients, and a first `guess` in [-1, 1]."""
    # L1's part has one size throughout, which the quietest message shows. The rest is noise.
    gradients = gradients.float()
    size = gradients.abs().flatten(1).median(1).values.min().clamp(min=1e-12)
    noise = (gradients.square().mean((1, 2, 3), keepdim=True) - size**2).clamp(min=0) + size**2 / 4
    # A strong discriminator repeats itself, so a noisy message counts for less than its odds say.
    evidence = 2 * size * gradients / noise * (noise.min() / noise)
    evidence = evidence.clamp(-MOST_EVIDENCE, MOST_EVIDENCE)
    # A positive gradient speaks against every shade above the fake's.
    votes = torch.zeros(SHADES, *guess.shape).scatter_add_(0, fakes.long(), evidence)
    likelihood = votes / 2 - votes.cumsum(0)
    shades, prior = torch.linspace(-1, 1, SHADES).view(-1, 1, 1, 1), guess
    for doubt in DOUBTS:
        posterior = likelihood - ((shades - prior) * 127.5 / doubt) ** 2 / 2
        image = (posterior.softmax(0) * shades).sum(0)
        change = image - guess
        prior = guess + blur(change.lerp(change.mean(0), GREY)[None], 0.6)[0]
    return image


def psnr(images: Tensor, real: Tensor) -> float:
    """The median over pairs of rows, in decibels."""
    return 10 * math.log10(4 / max(1e-8, float((images - real).square().mean(1).median())))


@hookimpl
def register_plugins() -> list[type]:
    return [Gradients]
