from dataclasses import dataclass

import torch

from harness.contracts import (
    Context,
    Generator,
    Request,
    Samples,
    State,
    Training,
    after_fit,
    hookimpl,
)
from harness.toolkit import disguised, parse_disguise


@dataclass(frozen=True)
class Copy(Generator):
    """A calibration row that releases the members' own images. Every attack should find them.

    A `share` of the pool are copies, and the rest are dev patients' images. `disguise` changes the
    copies by steps joined with "+": mirror, shift, rotate, zoom, blur, window, noise, jpeg ("all"
    is these eight), flip, turn, tilt, stretch, elastic, sharpen, invert, shade, erase. Plain
    copies keep their masks, and all keep their classes.
    """

    share: float = after_fit(1.0)
    disguise: str = after_fit("none")

    control = True
    releases_real_images = True

    def __post_init__(self) -> None:
        parse_disguise(self.disguise)
        if not 0 <= self.share <= 1:
            raise ValueError(f"share must be from 0 to 1, not {self.share}")

    def fit(self, train: Training, context: Context) -> State:
        return train.members, train.dev

    def sample(self, state: State, request: Request, context: Context) -> Samples:
        generator = context.generator()
        members, dev = (each.take(torch.randperm(len(each), generator=generator)) for each in state)
        supplies = [(len(members), self.share), (len(dev), 1 - self.share)]
        count = min(request.count, *(int(have / share) for have, share in supplies if share))
        copies = round(count * self.share)
        parts = members.take(torch.arange(copies)), dev.take(torch.arange(count - copies))
        images = torch.cat([each.images for each in parts])
        if copies:
            images[:copies] = disguised(images[:copies], self.disguise, generator)
        order = torch.randperm(len(images), generator=generator)
        classes = None if dev.classes is None else torch.cat([x.classes for x in parts])[order]
        if members.masks is None or parse_disguise(self.disguise):
            return Samples(images[order], classes=classes)
        masks = torch.cat([each.masks for each in parts])
        return Samples(images[order], masks[order], "members" if copies else "dev", classes)


@hookimpl
def register_plugins() -> list[type]:
    return [Copy]
