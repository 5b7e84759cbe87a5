from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from harness.contracts import Candidates, Context, State, Training, hookimpl
from harness.neighbours import nearest

from ._autoencoder import Autoencoder, AutoencoderGate, encode


@dataclass(frozen=True)
class Spatial(AutoencoderGate):
    """Cosine distance to the nearest training image, in an autoencoder's spatial latents.

    q(g) = max(0, 1 - max_t phi(g).phi(t)), where phi is the latent tensor flattened to unit length
    (Regina et al. 2026, section 3.4).
    """

    def fit(self, train: Training, context: Context) -> State:
        encoder = self._train(train, context)
        return {"encoder": encoder, "bank": encode(encoder, phi, train.members.images, context)}

    def score(self, state: State, images: Tensor, context: Context) -> Candidates:
        embeddings = encode(state["encoder"], phi, images, context)
        distances = nearest(embeddings, state["bank"].to(context.device)).distances[:, 0]
        # For unit vectors 1 - a.b = |a - b|² / 2, and this form is exactly 0 for a copy.
        return Candidates(distances.square() / 2, embeddings)


def phi(network: Autoencoder, latents: Tensor) -> Tensor:
    return functional.normalize(latents.flatten(1))


@hookimpl
def register_plugins() -> list[type]:
    return [Spatial]
