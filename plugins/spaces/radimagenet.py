from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from torch import Tensor, nn

from harness.contracts import Context, Space, Weights, hookimpl, load_strictly
from harness.toolkit import resized

SIDE = 224


@dataclass(frozen=True)
class RadImageNet(Space):
    """The 2,048 features of a network that was trained on RadImageNet (Mei et al. 2022).

    Sources disagree on how its input should be prepared. We follow the makers' PyTorch notebook:
    224 px, in [-1, 1].
    """

    network: Literal["InceptionV3", "ResNet50"] = "InceptionV3"

    def weights(self) -> Weights:
        source = "the PyTorch zip that github.com/BMEII-AI/RadImageNet links"
        return Weights("radimagenet", f"{self.network}.pt", source=source)

    def recipe(self, side: int) -> str:
        return f"{self.network}, {SIDE} px bicubic, values in [-1, 1], average pool"

    def load(self, weights: Mapping[str, Tensor], context: Context) -> Callable[[Tensor], Tensor]:
        from torchvision import models

        if self.network == "ResNet50":
            whole = models.resnet50()
        else:
            whole = models.inception_v3(aux_logits=False, init_weights=False)
        # The makers number torchvision's layers, and leave out the classifier.
        backbone = nn.Sequential(*list(whole.children())[:-1])
        load_strictly(nn.ModuleDict({"backbone": backbone}), weights)
        backbone.to(context.device).eval()
        return lambda images: backbone(resized(images, SIDE).expand(-1, 3, -1, -1)).flatten(1)


@hookimpl
def register_plugins() -> list[type]:
    return [RadImageNet]
