"""What a curious centre would write down. All of it would fill a disk, so this is a sample."""

from collections import Counter, defaultdict

import torch
from torch import Tensor

from harness.contracts import ImageSet, to_pixels

from .site import outlines

MOST_BYTES = 2**29
LEAST_MESSAGES = 8


class Recorder:
    """Keeps the messages about `per_patient` images of each patient, until its room is full.

    The centre knows an image by its mask, so those are watched whose mask no other image has.
    """

    def __init__(self, images: ImageSet, per_patient: int) -> None:
        assert images.masks is not None
        masks = [each.numpy().tobytes() for each in outlines(images.masks)]
        counts, by_patient = Counter(masks), defaultdict(list)
        for patient, mask in zip(images.patients.tolist(), masks, strict=True):
            if counts[mask] == 1:
                by_patient[patient].append(mask)
        watched = [mask for own in by_patient.values() for mask in own[:per_patient]]
        message = 4 * images.pixels[0].numel()
        each = max(LEAST_MESSAGES, MOST_BYTES // (message * max(1, len(watched))))
        self.room = dict.fromkeys(watched, each)
        self.messages: list[tuple[Tensor, ...]] = []

    def __call__(self, masks: Tensor, fakes: Tensor, gradients: Tensor) -> None:
        for message in zip(masks, to_pixels(fakes), gradients.bfloat16(), strict=True):
            self._keep(message)

    def restore(self, transcript: dict[str, Tensor] | None) -> None:
        for message in zip(*(transcript or {}).values(), strict=True):
            self._keep(message)

    def transcript(self) -> dict[str, Tensor] | None:
        """`masks`, `fakes` in 8 bits and `gradients` in 16, with a row for each message."""
        columns = map(torch.stack, zip(*self.messages, strict=True))
        return dict(zip(("masks", "fakes", "gradients"), columns, strict=False)) or None

    def _keep(self, message: tuple[Tensor, ...]) -> None:
        mask = message[0].numpy().tobytes()
        if self.room.get(mask):
            self.room[mask] -= 1
            self.messages.append(tuple(each.clone() for each in message))
