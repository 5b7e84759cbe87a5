"""A generator learns from the members and makes a pool of candidates."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import torch
from torch import Tensor

from .context import Context
from .images import Condition, Training
from .plugin import Plugin
from .record import State, record
from .seeds import derive, distinct_seeds
from .space import Weights


@record
class Fitted:
    """What `fit` returns when it has more to say than a state."""

    state: State
    facts: dict[str, float | int | str | bool] = field(default_factory=dict)
    """Published with each row, so only numbers and short text, and nothing of a patient."""
    transcript: State = None
    """The messages that crossed between sites in training, for attacks that listen in."""


@dataclass(frozen=True)
class Request:
    """How many images are wanted, and of which (channels, h, w)."""

    count: int
    shape: tuple[int, ...]
    seed: int = 0

    def noise(self, indices: range, shape: tuple[int, ...] | None = None) -> Tensor:
        """Standard normal noise for these images. It depends on their indices, not on batching."""
        drawn = (torch.randn(shape or self.shape, generator=x) for x in self.generators(indices))
        return torch.stack(list(drawn))

    def generators(self, indices: range) -> list[torch.Generator]:
        """One for each image, for a sampler that draws more noise as it goes."""
        seeds = distinct_seeds(self.seed, max(self.count, max(indices, default=0) + 1))
        return [torch.Generator().manual_seed(seeds[index]) for index in indices]

    def classes(self, indices: range, shares: Tensor) -> Tensor:
        """A class for each of these images, drawn with these `shares`, whatever the batching."""
        draws = torch.tensor([derive(self.seed, "class", index) / 2**63 for index in indices])
        edges = (shares.cpu().cumsum(0) / shares.sum().cpu())[:-1]
        return torch.searchsorted(edges.to(draws), draws, right=True)


@dataclass(frozen=True)
class Samples:
    """What `sample` returns when its images come with masks or classes."""

    images: Tensor
    masks: Tensor | None = None
    masks_of: Literal["members", "dev", "nobody", "not stated"] = "not stated"
    """Whose masks they are. A real mask gives its patient away, whatever is painted on it."""
    classes: Tensor | None = None
    """Each image's class, numbered as in `Training.class_names`."""


@dataclass(frozen=True)
class Model:
    """What someone who holds the weights can compute, on the context's device."""

    sampler: Callable[[Tensor], Tensor] | None = None
    """Sources (n, *source_shape), standard normal in use, to images. Differentiable."""
    source_shape: tuple[int, ...] = ()
    velocity: Callable[[Tensor, Tensor], Tensor] | None = None
    """v(x, t) of a flow from noise at t = 0 to images at t = 1, with t of shape (n,)."""
    conditional: Callable[[Tensor, Tensor], Tensor] | None = None
    """In place of `sampler`, for a generator that takes masks: of sources and masks (n, h, w)."""
    denoising: Callable[[Tensor, Tensor, float], Tensor] | None = None
    """For a model that has no `velocity` in pixels, its own `denoising_error`."""
    noise_shape: tuple[int, ...] = ()
    """That of the noise which `denoising` takes, if it is not an image's, as in a latent model."""
    by_class: "Callable[[Tensor], Model] | None" = None
    """For a class-conditional model: the model for a batch of images that have these classes."""
    denoiser: Callable[[Tensor, float], Tensor] | None = None
    """Beside `denoising`: the model's estimate of data to which noise of a deviation was added."""
    encode: Callable[[Tensor], Tensor] = lambda images: images
    """From images to the data of `denoiser`, such as latents."""
    discriminator: Callable[[Tensor], Tensor] | None = None
    """A GAN's log odds (n,) that each image is real."""
    side: int | tuple[int, ...] = 0
    """That of the images on which it was trained, or their shape if they were volumes."""
    by_prompt: "Callable[[tuple[str, ...]], Model] | None" = None
    """For a model that takes text: the model for a batch of images that have these prompts."""
    base: "Model | None" = None
    """The model that it was tuned from, which must denoise the same data."""

    @property
    def denoises(self) -> bool:
        return bool(self.denoising or self.velocity)

    @property
    def size(self) -> tuple[int, ...]:
        """Its `side` as a shape. It is empty if the model works at the run's size."""
        return (self.side,) * 2 * bool(self.side) if isinstance(self.side, int) else self.side

    def given(self, condition: Condition | Tensor | None) -> "Model":
        """The model for a batch of images, told what it takes of them. A tensor is classes."""
        told = condition if isinstance(condition, Condition) else Condition(condition)
        model = self
        if model.by_class and told.classes is not None:
            model = model.by_class(told.classes)
        if model.by_prompt and told.prompts is not None:
            model = model.by_prompt(told.prompts)
        base = (model is not self and model.base) or (self.base and self.base.given(told))
        return replace(model, sampler=model.sampler_for(told.masks), base=base)

    def noise_shape_for(self, images: Tensor) -> tuple[int, ...]:
        """That of the noise which `denoising_error` takes with these images."""
        return self.noise_shape or tuple(self.encode(images).shape[1:])

    def denoising_error(self, images: Tensor, noise: Tensor, t: float) -> Tensor:
        """Each image's mean squared error, when the model takes `noise` off it in one step.

        Image and noise are mixed in the ratio t : 1 - t. All images get the same noise.
        """
        if self.denoising:
            return self.denoising(images, noise, t)
        assert self.velocity, "the model does not denoise"
        x = (1 - t) * noise + t * images
        clean = x + (1 - t) * self.velocity(x, x.new_full((len(x),), t))
        return (clean - images).square().flatten(1).mean(1)

    def noise_in(self, noisy: Tensor, deviation: float) -> Tensor:
        """The standard noise that it takes to have been added to `encode`d data."""
        if self.denoiser:
            return (noisy - self.denoiser(noisy, deviation)) / deviation
        assert self.velocity, "the model does not give its estimates"
        t = 1 / (1 + deviation)
        return t * (noisy - self.velocity(t * noisy, noisy.new_full((len(noisy),), t)))

    def sampler_for(self, masks: Tensor | None) -> Callable[[Tensor], Tensor] | None:
        """Whichever of the two it has, as a function of as many sources as there are `masks`."""
        conditional = self.conditional
        if conditional is None or masks is None:
            return self.sampler
        return lambda source: conditional(source, masks.to(source.device))


class Generator(Plugin):
    """Makes images."""

    kind = "generator"
    control: ClassVar[bool] = False
    """Whether it makes a calibration row, which may release too few images and is never ranked."""
    releases_real_images: ClassVar[bool] = False
    """Whether it releases real images. They are then patient data, whatever the attacks find."""
    trained_elsewhere: ClassVar[bool] = False
    """Whether it was trained outside the harness.

    It then needs the `split` that it was trained on, or a manifest with the true roles.
    """
    resumes_along: ClassVar[str | None] = None
    """A parameter, such as epochs, whose values are stops on one run and share checkpoints."""
    private: ClassVar[bool] = False
    """It trains under differential privacy, and reports the facts `epsilon` and `delta`, and `void`
    with a reason if they do not hold. Its field of view then comes from the dev patients."""
    reads_members: ClassVar[bool] = True
    """If False, as for a model that learns from public images, `fit` is given no patient's image.

    One training then serves every fold and seed.
    """

    def builds_on(self) -> "Generator | None":
        """A generator whose state `fit` needs. One training then serves both."""
        return None

    def needed_weights(self) -> Weights | None:
        """A pretrained model that training needs. A run that cannot get it does not start."""
        return None

    def vet(self, train: Training, context: Context) -> None:
        """Raise `InputError` if the data will not do. This is called before anything is trained."""

    @abstractmethod
    def fit(self, train: Training, context: Context) -> State | Fitted:
        """Learn whatever `sample` needs."""

    @abstractmethod
    def sample(self, state: State, request: Request, context: Context) -> Tensor | Samples:
        """`request.count` images in [-1, 1]."""

    def sample_batches(
        self, state: State, request: Request, context: Context
    ) -> Iterator[Tensor | Samples]:
        """The images of `sample` in parts, so that a large pool is never held as floats.

        The harness calls this in place of `sample`, unless a subclass overrides `sample` alone.
        """
        yield self.sample(state, request, context)

    def model(self, state: State, context: Context) -> Model:
        """Open the weights to white-box attacks. Without this, L4 is not measured."""
        return Model()
