"""What the centre and the sites must agree on. A site checks it, since it comes from outside."""

import math
from typing import Annotated, Literal

from pydantic import Field

from harness.runtime import Checked

from .frames import MOST_HEADER

PROTOCOL = 1

Perceptual = Literal["resnet18", "vgg16", "none"]
Side = Annotated[int, Field(ge=32, le=512, multiple_of=8)]
Weight = Annotated[float, Field(ge=0, le=1e4)]


class GANRecipe(Checked):
    """The defaults are the small model's. The paper's has width 64, VGG-16 and 256 px."""

    size: Side = 64
    channels: Literal[1, 3] = 1
    width: Annotated[int, Field(ge=1, le=128)] = 16
    batch_size: Annotated[int, Field(ge=1, le=512)] = 2
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 2e-4
    l1: Weight = 100.0
    perceptual: Perceptual = "resnet18"
    perceptual_weight: Weight = 10.0
    seed: int = 0

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.channels, self.size, self.size

    @property
    def frame_limit(self) -> int:
        """No message of training holds more than one batch of images in float32."""
        return 4 * self.batch_size * math.prod(self.shape) + MOST_HEADER
