from collections.abc import Callable, Mapping
from dataclasses import dataclass

from torch import Tensor, nn

from harness.contracts import Context, Space, Weights, hookimpl, load_strictly

from ._inputs import prepared

SIDE = 224
REPOSITORY = "microsoft/BiomedCLIP-PubMedBERT_256-vit_base_patch16_224"


@dataclass(frozen=True)
class BiomedCLIP(Space):
    """The 512 features of BiomedCLIP's image encoder (Zhang et al. 2024).

    They are computed with open_clip, and are not normalised. The text encoder is not built, since
    it would fetch a second repository. The model's makers say that it is not meant for deployed
    use.
    """

    def weights(self) -> Weights:
        return Weights("biomedclip", "open_clip_pytorch_model.bin", repository=REPOSITORY)

    def recipe(self, side: int) -> str:
        return f"{SIDE} px bicubic, CLIP mean and deviation, not normalised"

    def load(self, weights: Mapping[str, Tensor], context: Context) -> Callable[[Tensor], Tensor]:
        from open_clip.constants import OPENAI_DATASET_MEAN, OPENAI_DATASET_STD
        from open_clip.timm_model import TimmModel

        tower = TimmModel("vit_base_patch16_224", 512, SIDE, pool="", proj="linear")
        load_strictly(
            nn.ModuleDict({"visual": tower}),
            {k: v for k, v in weights.items() if not k.startswith(("text.", "logit_"))},
        )
        tower.to(context.device).eval()
        return lambda images: tower(prepared(images, SIDE, OPENAI_DATASET_MEAN, OPENAI_DATASET_STD))


@hookimpl
def register_plugins() -> list[type]:
    return [BiomedCLIP]
