"""What the attacks learn from the suspects and the reference patients, without labels."""

import torch
from torch import Tensor

from ..contracts import Context, State, Suspects, to_images, to_pixels
from ..contracts.record import record
from ..copies.encoder import SIDE, fit_encoder, small_grey
from ..copies.posing import fit_axes
from ..data.field_of_view import consensus_field_of_view


@record
class Attacker:
    """The attacks' own encoder, and the field of view at its size."""

    encoder: State
    """None if there is none."""
    inside: Tensor
    axes: Tensor | None = None
    """Those of the search through poses, if that is used."""


def shrunk(pixels: Tensor) -> Tensor:
    """`small_grey` of stored images."""
    chunks = [small_grey(to_images(chunk)) for chunk in pixels.split(256) if len(chunk)]
    return torch.cat([torch.empty(0, 1, SIDE, SIDE), *chunks])


def fit_attacker(
    context: Context, suspects: Suspects, steps: int, in_poses: bool = False
) -> Attacker:
    """With no `steps` there is no encoder, and then the search always goes through poses."""
    images = torch.cat([shrunk(suspects.targets.pixels), shrunk(suspects.reference.pixels)])
    inside = consensus_field_of_view(to_pixels(images))
    encoder = fit_encoder(images, inside, steps, context) if steps else None
    axes = fit_axes(images, context.generator("axes")) if in_poses or not steps else None
    return Attacker(encoder, inside, axes)
