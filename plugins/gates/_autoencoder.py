"""The backbone that the three gates share, each with weights of its own."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from harness.contracts import (
    Candidates,
    Context,
    Gate,
    State,
    Training,
    require_positive,
    to_images,
)
from harness.toolkit import Augmentation, Schedule, frozen, in_batches, initialising, minimise

LATENT_CHANNELS = 8
HEAD_WIDTH = 128
# No mirror and no large turn: in a scan, left and right are anatomy.
CT_SAFE = Augmentation(degrees=5, zoom=0.05, shift=0.03, gamma=0.15, contrast=0.05, noise=0.08)

PairLoss = Callable[[Tensor, Tensor], Tensor]


class Autoencoder(nn.Module):
    """Eight channels at an eighth of the side, and a head on those latents pooled to a grid."""

    def __init__(self, channels: int, width: int, grid: int) -> None:
        super().__init__()

        def unit(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
            return nn.Sequential(layer, nn.GroupNorm(1, layer.out_channels), nn.SiLU())

        self.encoder = nn.Sequential(
            unit(nn.Conv2d(channels, width, 4, 2, 1)),
            unit(nn.Conv2d(width, 2 * width, 4, 2, 1)),
            unit(nn.Conv2d(2 * width, 4 * width, 4, 2, 1)),
            nn.Conv2d(4 * width, LATENT_CHANNELS, 3, padding=1),
        )
        self.decoder = nn.Sequential(
            unit(nn.Conv2d(LATENT_CHANNELS, 4 * width, 3, padding=1)),
            unit(nn.ConvTranspose2d(4 * width, 2 * width, 4, 2, 1)),
            unit(nn.ConvTranspose2d(2 * width, width, 4, 2, 1)),
            nn.Conv2d(width, 4 * channels, 3, padding=1),
            nn.PixelShuffle(2),
        )
        self.pool = nn.Sequential(nn.AdaptiveAvgPool2d(grid), nn.Flatten())
        self.head = nn.Sequential(
            nn.Linear(LATENT_CHANNELS * grid**2, 2 * HEAD_WIDTH),
            nn.SiLU(),
            nn.Linear(2 * HEAD_WIDTH, HEAD_WIDTH),
        )

    def project(self, latents: Tensor) -> Tensor:
        """The head's unit vector."""
        return functional.normalize(self.head(self.pool(latents)))


@dataclass(frozen=True)
class AutoencoderGate(Gate):
    """A gate that trains an autoencoder on the members, for `steps` steps."""

    steps: int = 1000
    width: int = 16
    batch_size: int = 64
    learning_rate: float = 2e-3

    for_checks = {"steps": 5}

    def __post_init__(self) -> None:
        require_positive(self, *vars(self))

    @abstractmethod
    def read(self, network: Autoencoder, latents: Tensor) -> Tensor:
        """The vectors that the gate works on."""

    @abstractmethod
    def remember(self, vectors: Tensor) -> dict[str, Tensor]:
        """What `judge` needs to know of the members."""

    @abstractmethod
    def judge(self, members: dict[str, Tensor], vectors: Tensor) -> Candidates:
        """A pool's scores and embeddings."""

    def train(self, train: Training, context: Context) -> State:
        """The encoder. By default it learns reconstruction alone."""
        return self._train(train, context)

    def fit(self, train: Training, context: Context) -> State:
        encoder = self.train(train, context)
        vectors = self._encode(encoder, train.members.images, context)
        return {"encoder": encoder, "members": self.remember(vectors)}

    def score(self, state: State, images: Tensor, context: Context) -> Candidates:
        members = {name: each.to(context.device) for name, each in state["members"].items()}
        return self.judge(members, self._encode(state["encoder"], images, context))

    def _encode(self, encoder: State, images: Tensor, context: Context) -> Tensor:
        network = frozen(Autoencoder(*encoder["layout"]), encoder["weights"], context)
        found = in_batches(lambda x: self.read(network, network.encoder(x)), images, context)
        return found.to(context.device)

    def _train(
        self, train: Training, context: Context, grid: int = 1, pair_loss: PairLoss | None = None
    ) -> State:
        """Minimise the error of reconstruction, plus `pair_loss` of the head on two views."""
        pixels = train.members.pixels.to(context.device)
        layout = pixels.shape[1], self.width, grid
        with initialising(context):
            network = Autoencoder(*layout)

        def loss(batch: Tensor, generator: torch.Generator) -> Tensor:
            images = to_images(pixels[batch])
            latents = network.encoder(images)
            error = functional.mse_loss(network.decoder(latents), images)
            if pair_loss is None:
                return error
            views = network.encoder(CT_SAFE(images.repeat(2, 1, 1, 1), generator))
            return error + pair_loss(*network.project(views).chunk(2))

        schedule = Schedule(len(pixels), self.steps, self.batch_size, self.learning_rate)
        return {"layout": layout, "weights": minimise(network, loss, schedule, context)}
