"""The checks of a generator."""

from functools import cached_property, partial

import torch
from torch import Tensor

from ..cache.state import as_stored
from ..contracts import Context, Fitted, Generator, NotMeasured, Request, Training, to_images
from ..release import checks as contract
from ..release.generate import fit_generator, sample_pool
from .checklist import (
    COPYING,
    SEEDING,
    STORING,
    Check,
    Checklist,
    Unmet,
    at_hand,
    call,
    leaves_alone,
    require_close,
    require_same,
    same,
    small_split,
)

COUNT, FEWER, SHAPE = 12, 5, (1, 32, 32)


def _fit(plugin: Generator, training: Training, context: Context) -> Fitted:
    base = plugin.builds_on()
    fitted = _fit(base, training, context) if base else None
    return fit_generator(context, plugin, training, at_hand(plugin.needed_weights()), fitted)


class GeneratorChecks(Checklist[Generator]):
    def checks(self) -> list[Check]:
        return [
            Check(
                "shapes and finite values",
                lambda: self.images,
                "Have sample return request.count images of request.shape, as floats in [-1, 1].",
            ),
            Check("seeding", self.seeding, SEEDING),
            Check(
                "another seed",
                self.another_seed,
                "Draw from request.noise() or context.generator(), and not from a fixed seed.",
            ),
            Check("inputs left unchanged", self.inputs, COPYING),
            Check("state round trip", self.round_trip, STORING),
            Check(
                "batch invariance",
                self.batches,
                "Take each image's noise from request.noise(indices), and call eval() on networks "
                "before sampling.",
            ),
            Check(
                "open model",
                self.model,
                "Have model() return a Model with a sampler, a velocity or both. The sampler maps "
                "noise of shape (n, *source_shape) to images, and must keep gradients, so use "
                "neither no_grad nor detach. The velocity must have the shape of its input.",
            ),
        ]

    @cached_property
    def fitted(self) -> Fitted:
        return self.fit()

    @cached_property
    def images(self) -> Tensor:
        return self.sample(self.plugin, self.fitted)

    def fit(self, split: int = 0) -> Fitted:
        return call(lambda context: _fit(self.plugin, small_split(split).training, context))

    def sample(
        self,
        plugin: Generator,
        fitted: Fitted,
        count: int = COUNT,
        seed: int = 0,
        halvings: int = 0,
    ) -> Tensor:
        def pool(context: Context, fitted: Fitted) -> Tensor:
            return sample_pool(context, plugin, fitted, torch.tensor(True), count, SHAPE).pixels

        return to_images(call(pool, fitted, seed=seed, halvings=halvings))

    def seeding(self) -> None:
        again = self.sample(self.plugin, self.fitted)
        require_same(self.images, again, "sample gave two results for one seed")
        again = self.sample(self.plugin, self.fit())
        require_same(self.images, again, "fit gave two results for one seed")

    def another_seed(self) -> None:
        if same(self.images, self.sample(self.plugin, self.fitted, seed=1)):
            raise Unmet("sample gave the same images for two seeds")

    def inputs(self) -> None:
        leaves_alone("fit", partial(_fit, self.plugin), small_split().training)
        leaves_alone("sample", self.plugin.sample, self.fitted.state, Request(COUNT, SHAPE))

    def round_trip(self) -> None:
        fitted = self.fit()
        expected, kept = self.sample(self.plugin, fitted), as_stored(fitted)
        if not same(expected, self.sample(self.plugin, fitted)):
            raise NotMeasured("its samples differ between two calls with one seed")
        self.fit(split=1)  # This replaces whatever the first fit left outside its state.
        require_same(expected, self.sample(self.unused, kept), "a stored state gave other images")

    def batches(self) -> None:
        images = self.sample(self.plugin, self.fitted)
        require_close(images, self.sample(self.plugin, self.fitted, halvings=16), "its images")
        # A calibration row's share of copies is a share of the count.
        if not self.plugin.control:
            require_close(
                images[:FEWER], self.sample(self.plugin, self.fitted, FEWER), "its images"
            )

    def model(self) -> None:
        model = call(lambda context, state: self.plugin.model(state, context), self.fitted.state)
        masks = small_split().control.masks
        assert masks is not None
        sampler = model.sampler_for(masks[:2])
        if not (sampler or model.denoises):
            raise NotMeasured(
                "model() gives the attacks no access to its weights, so neither the leak Weights "
                "(L4) nor the privacy score that includes it will be measured"
            )
        noise = Request(2, SHAPE).noise
        if sampler:
            source = noise(range(2), model.source_shape).requires_grad_()
            images = sampler(source)
            contract.finite("the sampler's images", images, (2, *SHAPE))
            if not images.requires_grad:
                raise Unmet("no gradient reaches the noise that the sampler is given")
        if model.velocity:
            velocity = model.velocity(noise(range(2)), torch.tensor([0.3, 0.7]))
            contract.finite("the velocity", velocity, (2, *SHAPE))
        if model.denoising:
            images = small_split().control.images[:2]
            drawn = noise(range(1), model.noise_shape_for(images))[0]
            errors = model.denoising_error(images, drawn, 0.5)
            contract.finite("the denoising errors", errors, (2,))
