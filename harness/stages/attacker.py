"""Training the attacks' encoder on the suspects and the reference patients, without labels."""

import torch
from torch import Tensor

from ..attacker.encoder import SIDE, fit_encoder, small_grey
from ..contracts import Context, State, Suspects, to_images, to_pixels
from ..contracts.record import record
from ..data.field_of_view import consensus_field_of_view


@record
class Attacker:
    """The attacks' own encoder, and the field of view at its size."""

    encoder: State
    inside: Tensor


def shrunk(pixels: Tensor) -> Tensor:
    """`small_grey` of stored images."""
    chunks = [small_grey(to_images(chunk)) for chunk in pixels.split(256) if len(chunk)]
    return torch.cat([torch.empty(0, 1, SIDE, SIDE), *chunks])


def fit_attacker(context: Context, suspects: Suspects, steps: int) -> Attacker:
    images = torch.cat([shrunk(suspects.targets.pixels), shrunk(suspects.reference.pixels)])
    inside = consensus_field_of_view(to_pixels(images))
    return Attacker(fit_encoder(images, inside, steps, context), inside)
