"""The checks of an attack."""

from functools import cache, cached_property

import torch
from torch import Tensor

from ..contracts import Attack, Context, Model, NotMeasured, Target
from ..scoring.leak import Leak
from ..stages.attack import measure_attack
from ..stages.attacker import fit_attacker
from ..stages.generate import Pool
from ..stages.match import match_pool, match_strangers
from ..stages.target import release_target
from .checklist import (
    COPYING,
    SEEDING,
    Check,
    Checklist,
    Unmet,
    call,
    leaves_alone,
    require_same,
    small_split,
)


@cache
def copied_release() -> Target:
    """The members' own images."""
    split, context = small_split(), Context()
    suspects, dev = split.suspects, split.training.dev
    pool, attacker = (
        Pool(split.training.members.pixels, None, {}),
        fit_attacker(context, suspects, 2),
    )
    strangers = match_strangers(context, attacker, suspects, dev)
    matched = match_pool(context, attacker, suspects, dev, pool)
    everything = torch.arange(len(pool.pixels))
    return release_target(suspects, attacker, strangers, pool, matched, everything)


def memorising_model() -> Target:
    """The exact flow to the members' images, which a network that overfits comes near to."""
    split = small_split()
    members, shape = split.training.members.images.flatten(1), split.training.members.shape

    def velocity(x: Tensor, t: Tensor) -> Tensor:
        flat, t = x.flatten(1), t[:, None].clamp(max=0.99)
        logits = (t * flat @ members.T - t**2 * members.square().sum(1) / 2) / (1 - t) ** 2
        return ((logits.softmax(1) @ members - flat) / (1 - t)).view_as(x)

    def sampler(x: Tensor) -> Tensor:
        for t in (0.0, 0.5):
            x = x + velocity(x, torch.full((len(x),), t)) / 2
        return x

    return Target(split.suspects, model=Model(sampler, shape, velocity))


class AttackChecks(Checklist[Attack]):
    def checks(self) -> list[Check]:
        return [
            Check(
                "shapes and finite values",
                lambda: self.leak,
                "Return ImageScores, PatientScores or ReleaseScores from score, finite even when "
                "the release holds exact copies: put a floor under distances before a logarithm.",
            ),
            Check(
                "seeding",
                lambda: require_same(self.leak, self.run(), "score gave two results for one seed"),
                SEEDING,
            ),
            Check(
                "inputs left unchanged",
                lambda: leaves_alone("score", self.plugin.score, self.target),
                COPYING,
            ),
            Check("higher is more like a member", self.direction, "Negate the scores."),
        ]

    @cached_property
    def target(self) -> Target:
        if self.plugin.needs == "transcript":
            transcript = self.plugin.transcript_for_checks(small_split().training.members)
            if transcript is None:
                raise NotMeasured("a transcript is its generator's own: see transcript_for_checks")
            return Target(small_split().suspects, transcript=transcript)
        return copied_release() if self.plugin.needs == "release" else memorising_model()

    @cached_property
    def leak(self) -> Leak:
        return self.run()

    def run(self) -> Leak:
        member = small_split().is_member
        return call(
            lambda context, target: measure_attack(self.plugin, target, member, context),
            self.target,
        )

    def direction(self) -> None:
        if self.leak.public["inverted"] and self.leak.public["leak"] > 0.8:
            raise Unmet("against a generator that copies, members score lower than controls")
