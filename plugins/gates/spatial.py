from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from harness.contracts import Candidates, hookimpl
from harness.toolkit import nearest

from ._autoencoder import Autoencoder, AutoencoderGate


@dataclass(frozen=True)
class Spatial(AutoencoderGate):
    """Rejects the images nearest to a training image, by cosine distance in an autoencoder.

    An image g scores q(g) = max(0, 1 - max_t phi(g).phi(t)), where t runs over the training images,
    and phi is the autoencoder's spatial latent tensor, flattened and scaled to unit length (Regina
    et al. 2026, section 3.4).
    """

    def read(self, network: Autoencoder, latents: Tensor) -> Tensor:
        return functional.normalize(latents.flatten(1))

    def remember(self, vectors: Tensor) -> dict[str, Tensor]:
        return {"bank": vectors}

    def judge(self, members: dict[str, Tensor], vectors: Tensor) -> Candidates:
        distances = nearest(vectors, members["bank"]).distances[:, 0]
        # For unit vectors 1 - a.b = |a - b|² / 2, and this form is exactly 0 for a copy.
        return Candidates(distances.square() / 2, vectors)


@hookimpl
def register_plugins() -> list[type]:
    return [Spatial]
