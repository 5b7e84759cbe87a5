"""The perceptual loss of Johnson et al. 2016, in the first layers of an ImageNet network."""

from collections import OrderedDict
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from harness.contracts import Weights, load_strictly

WEIGHTS = {
    "resnet18": Weights("resnet18", "model.safetensors", "timm/resnet18.a1_in1k"),
    "vgg16": Weights("vgg16", "model.safetensors", "timm/vgg16.tv_in1k"),
}
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class PerceptualLoss(nn.Module):
    """Each layer's squared error is a share of the real features' energy, in either network."""

    def __init__(self, name: str, weights: Mapping[str, Tensor]) -> None:
        from torchvision.models import resnet18, vgg

        super().__init__()
        if name == "vgg16":
            self.trunk, prefix = vgg.make_layers(vgg.cfgs["D"])[:23], "features."
            self.taps = {"3", "8", "15", "22"}
        else:
            first = list(resnet18().named_children())[:6]
            self.trunk, prefix = nn.Sequential(OrderedDict(first)), ""
            self.taps = {"relu", "layer1", "layer2"}
        wanted = {prefix + key: key for key in self.trunk.state_dict()}
        self.used = {key: each for key, each in weights.items() if key in wanted}
        """The part of the file that it needs."""
        load_strictly(self.trunk, {wanted[key]: each for key, each in self.used.items()})
        self.eval().requires_grad_(False)

    def features(self, images: Tensor) -> list[Tensor]:
        mean, deviation = (images.new_tensor(each)[:, None, None] for each in (MEAN, DEVIATION))
        x, found = ((images + 1) / 2 - mean) / deviation, []
        for name, layer in self.trunk.named_children():
            x = layer(x)
            if name in self.taps:
                found.append(x)
        return found

    def forward(self, fakes: Tensor, real: Tensor) -> Tensor:
        pairs = zip(self.features(fakes), self.features(real), strict=True)
        shares = [(a - b).square().mean() / (b.square().mean() + 1e-8) for a, b in pairs]
        return torch.stack(shares).mean()
