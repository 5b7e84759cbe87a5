from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from harness.contracts import Context, Space, Weights, hookimpl, load_strictly

from ._inputs import prepared

PATCH, GRID, WIDTH, DEPTH, HEADS = 14, 37, 384, 12, 6
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# From the names in the makers' file to timm's.
RENAMED = {
    "embeddings.cls_token": "cls_token",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "encoder.layer.": "blocks.",
    "attention.output.dense": "attn.proj",
    "attention.attention.": "attn.",
    "layer_scale": "ls",
    "lambda1": "gamma",
    "layernorm": "norm",
}


@dataclass(frozen=True)
class DINOv2(Space):
    """The 384 features of DINOv2 (Oquab et al. 2023), a network for images of any kind.

    They are the class token of its ViT-S/14, from facebook/dinov2-small. Images are enlarged to
    `side` pixels. The default, 0, gives a patch for every four pixels, up to the usual 224 px: more
    patches than that cost time, and see only interpolation.
    """

    side: int = 0

    def __post_init__(self) -> None:
        if self.side < 0 or self.side % PATCH:
            raise ValueError(f"side must be a multiple of {PATCH}, not {self.side}")

    def weights(self) -> Weights:
        return Weights("dinov2", "model.safetensors", repository="facebook/dinov2-small")

    def recipe(self, side: int) -> str:
        return f"{self._side(side)} px bicubic, ImageNet mean and deviation, class token"

    def load(self, weights: Mapping[str, Tensor], context: Context) -> Callable[[Tensor], Tensor]:
        from timm.models.vision_transformer import VisionTransformer

        network = VisionTransformer(
            PATCH * GRID, PATCH, num_classes=0, embed_dim=WIDTH, depth=DEPTH, num_heads=HEADS,
            init_values=1.0, weight_init="skip",
        )  # fmt: skip
        load_strictly(network, _in_timm_layout(weights))
        network.patch_embed.strict_img_size = False
        network.to(context.device).eval()
        trained = network.get_parameter("pos_embed").detach()

        @lru_cache
        def positions(grid: int) -> nn.Parameter:
            patches = trained[:, 1:].mT.reshape(1, WIDTH, GRID, GRID)
            patches = functional.interpolate(patches, grid, mode="bicubic")
            return nn.Parameter(torch.cat([trained[:, :1], patches.flatten(2).mT], 1))

        def embed(images: Tensor) -> Tensor:
            side = self._side(images.shape[-1])
            network.pos_embed = positions(side // PATCH)
            features: Tensor = network(prepared(images, side, MEAN, DEVIATION))
            return features

        return embed

    def _side(self, side: int) -> int:
        return self.side or PATCH * min(16, side // 4)


def _in_timm_layout(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    found = {}
    for key, tensor in weights.items():
        for old, new in RENAMED.items():
            key = key.replace(old, new)
        found[key] = tensor
    found.pop("embeddings.mask_token", None)
    for key in [key for key in found if ".query." in key]:
        parts = [key.replace("query", part) for part in ("query", "key", "value")]
        if all(part in found and found[part].shape == found[key].shape for part in parts):
            found[key.replace("query", "qkv")] = torch.cat([found.pop(part) for part in parts])
    return found


@hookimpl
def register_plugins() -> list[type]:
    return [DINOv2]
