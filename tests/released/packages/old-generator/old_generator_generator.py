from dataclasses import dataclass

import torch

from harness.contracts import Generator, Model, hookimpl


@dataclass(frozen=True)
class OldGeneratorGenerator(Generator):
    """A Gaussian along the members' first principal `components`."""

    name = "old-generator"

    components: int = 32

    def fit(self, train, context):
        images = train.members.images  # (n, channels, h, w), in [-1, 1]
        mean = images.mean(0)
        centred = (images - mean).flatten(1)
        _, values, axes = torch.svd_lowrank(centred, min(self.components, *centred.shape))
        # The state is tensors and plain values. Of a network, return its state_dict().
        return {"mean": mean, "axes": (axes * values).T / len(images) ** 0.5}

    def sample(self, state, request, context):
        model = self.model(state, context)
        source = request.noise(range(request.count), model.source_shape)
        return model.sampler(source.to(context.device)).clamp(-1, 1)

    def model(self, state, context):
        """Optional: it opens the weights to L4, without which there is no PPS."""
        mean, axes = state["mean"].to(context.device), state["axes"].to(context.device)
        return Model(lambda source: mean + (source @ axes).view(-1, *mean.shape), (len(axes),))


@hookimpl
def register_plugins():
    return [OldGeneratorGenerator]
