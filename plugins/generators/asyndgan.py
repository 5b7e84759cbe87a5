from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from harness.contracts import (
    Context,
    Fitted,
    InputError,
    Training,
    Weights,
    after_fit,
    hookimpl,
    require_positive,
)

from ._federation.local import train_locally
from ._federation.perceptual import WEIGHTS, PerceptualLoss
from ._federation.recipe import GANRecipe, Perceptual
from ._federation.transcript import Recorder
from ._painting import Masks, Painting, painting_state

MOST_SITES = 32
"""Each is a process."""


@dataclass(frozen=True)
class AsynDGAN(Painting):
    """A GAN that trains across hospitals (sites), each of which keeps its own images.

    A central generator turns masks into images, and each site has a PatchGAN as its discriminator.
    In each iteration, every site updates its discriminator, and returns the gradient of its
    adversarial, absolute-error (`l1`) and perceptual losses with respect to the synthetic images.
    The centre sums them, weighted by the sites' sizes (Chang et al., CVPR 2020). Each site is a
    process that holds only its own images. `mode = "pooled"` trains on all images in one place (the
    paper's Syn-All), and `"single"` trains on one `site`, counted from 1.

    The absolute-error and perceptual losses let the centre rebuild the sites' images. To leave
    those two out, set `paired = false`. `masks` says which masks the release is made from: those of
    the "members", as in the paper, those of the "dev" patients, or "drawn" ones that are nobody's.
    The messages about `recorded` images of each patient are kept for the attack `gradients`.

    The paper's size is `width = 64, perceptual = "vgg16"` at 256 px. Unlike the paper, we merge all
    labels of a mask into one, and do not crop at random.
    """

    mode: Literal["distributed", "pooled", "single"] = "distributed"
    site: int = 1
    paired: bool = True
    masks: Masks = after_fit("members")
    steps: int = 2000
    width: int = 16
    batch_size: int = 2
    learning_rate: float = 2e-4
    l1: float = 100.0
    perceptual: Perceptual = "resnet18"
    perceptual_weight: float = 10.0
    recorded: int = 2

    resumes_along = "steps"
    for_checks = {"steps": 50, "width": 2, "perceptual": "none", "mode": "pooled"}

    def __post_init__(self) -> None:
        require_positive(self, "site", "steps", "recorded")
        self._recipe()

    def needed_weights(self) -> Weights | None:
        return WEIGHTS.get(self.perceptual) if self.paired else None

    def vet(self, train: Training, context: Context) -> None:
        super().vet(train, context)
        sites = len(train.members.sites.unique())
        if train.members.shape[1] < 32:
            raise InputError("asyndgan needs a size of at least 32")
        if self.mode == "single" and self.site > sites:
            raise InputError(
                f"asyndgan: there is no site {self.site}. The members' sites are numbered from 1 "
                f"to {sites}"
            )
        if self.mode == "distributed" and not 2 <= sites <= MOST_SITES:
            raise InputError(
                f"asyndgan needs from 2 to {MOST_SITES} sites, and the members have {sites}. Name "
                "them in a manifest's column `site`, or set `sites = 4` in the suite"
            )
        try:
            self._perceptual(context)
        except InputError as error:
            raise InputError(f"asyndgan: not {self.perceptual}'s weights: {error}") from error

    def fit(self, train: Training, context: Context) -> Fitted:
        members = train.members
        sites = [members.take(members.sites == each) for each in members.sites.unique()]
        batch = self.batch_size
        if self.mode == "pooled":
            # As many images an iteration as the sites would give together.
            sites, batch = [members], min(batch * len(sites), 512)
        elif self.mode == "single":
            sites = [members := sites[self.site - 1]]
        channels, size, _ = members.shape
        recipe = self._recipe(size=size, channels=channels, batch_size=batch)
        recorder, weights = Recorder(members, self.recorded), self._perceptual(context)
        centre = train_locally(sites, recipe, self.steps, self.paired, weights, recorder, context)
        state = painting_state(centre.weights(), self.width, Training(members, train.dev))
        if self.mode == "distributed":
            return Fitted(state, {**centre.facts()}, recorder.transcript())
        # Images in one place send no messages.
        return Fitted(state, {name: centre.facts()[name] for name in ("weights", "steps")})

    def _recipe(self, **more: int) -> GANRecipe:
        own = {name: value for name, value in vars(self).items() if name in GANRecipe.model_fields}
        return GANRecipe.of(own | more)

    def _perceptual(self, context: Context) -> dict[str, Tensor]:
        needed = self.needed_weights()
        return PerceptualLoss(self.perceptual, context.weights).used if needed else {}


@hookimpl
def register_plugins() -> list[type]:
    return [AsynDGAN]
