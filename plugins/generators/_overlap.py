"""Refusing public images among which are the patients' own."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from harness.contracts import InputError, Training, to_images
from harness.toolkit import at_most, nearest, resized, unexplained, warp

COMPARED_SIDE, OUTLINE_SIDE = 32, 16
SAME_IMAGE = 0.2
"""Of the usual distance to the nearest image of another patient."""
SAME_REFRAMED = 0.3
"""Of the residual that such an image usually leaves, once it is laid over the patient's."""
KEPT = (0.93, 0.86, 0.79, 0.72, 0.66, 0.6)
"""The shares of an image's width, height or both that a framing keeps."""
FRAMINGS = ((1.0, 1.0), *(each for s in KEPT for each in ((s, 1.0), (1.0, s), (s, s))))
YARDSTICKS, AT_ONCE = 128, 256


def refuse_patients(path: Path, public: Tensor, train: Training) -> None:
    """A model that was pretrained on the patients' own images protects none of them.

    This finds the same image at another size, brightness or contrast, or mirrored, and often one
    that was cropped, padded or stretched about its centre. It cannot find other images of the same
    people.
    """
    side = min(COMPARED_SIDE, train.members.shape[-1])

    def small(pixels: Tensor) -> Tensor:
        return torch.cat([at_most(to_images(each), side) for each in pixels.split(AT_ONCE)])

    members, own = small(train.members.pixels), train.members.patients
    bank = small(public)
    bank = torch.cat([bank, bank.flip(3)])
    usual = nearest(_vectors(members), _vectors(members), apart=(own, own)).distances.median()
    few = slice(None, None, max(1, len(members) // YARDSTICKS))
    limit = SAME_REFRAMED * _residuals(members[few], members, (own[few], own)).median()
    for whose, patients in (("members'", train.members), ("dev patients'", train.dev)):
        if not len(patients):
            continue
        images = small(patients.pixels)
        same = nearest(_vectors(images), _vectors(bank)).distances[:, 0] <= SAME_IMAGE * usual
        alike = _residuals(images, bank) <= limit
        if alike.any():
            # A featureless image, such as a scan's last slice, fits anybody's in some framing.
            apart = (own[alike], own) if patients is train.members else None
            same[alike] |= _residuals(images[alike], members, apart) > 2 * limit
        if count := int(same.sum()):
            raise InputError(
                f"{path}: these images should be public, but {count} of the {whose} images are "
                "among them. Pretraining protects nobody, so give images of other people"
            )


def _vectors(images: Tensor) -> Tensor:
    rows = images.flatten(1)
    return functional.normalize(rows - rows.mean(1, keepdim=True))


def _residuals(images: Tensor, bank: Tensor, apart: tuple[Tensor, Tensor] | None = None) -> Tensor:
    """How much of each image is left unexplained by the best image of the bank, in any framing.

    Either of two images may show a part of the other, so both ways round are tried.
    """
    images, bank = (resized(each.mean(1, keepdim=True), COMPARED_SIDE) for each in (images, bank))
    maps = torch.stack([torch.tensor([[x, 0, 0], [0, y, 0]]) for x, y in FRAMINGS])

    def outlines(whole: Tensor, framing: Tensor) -> Tensor:
        return _vectors(warp(at_most(whole, OUTLINE_SIDE), framing.expand(len(whole), 2, 3)))

    plain_images, plain_bank = outlines(images, maps[0]), outlines(bank, maps[0])
    residuals = []
    for bank_is_whole in (True, False):
        found = [
            nearest(plain_images, outlines(bank, each), apart=apart)
            if bank_is_whole
            else nearest(outlines(images, each), plain_bank, apart=apart)
            for each in maps
        ]
        best = torch.cat([each.distances for each in found], 1).argmin(1, keepdim=True)
        others = bank[torch.cat([each.indices for each in found], 1).gather(1, best)[:, 0]]
        pairs = (images, others) if bank_is_whole else (others, images)
        residuals.append(unexplained(*pairs, maps[best[:, 0]]))
    return torch.minimum(*residuals)
