"""The checks of an attack."""

from functools import cache, cached_property

import torch
from torch import Tensor

from ..cache.state import digest
from ..contracts import (
    Attack,
    Context,
    ImageSet,
    Model,
    NotMeasured,
    Observations,
    ShadowAttack,
    State,
    Target,
)
from ..copies.search import SearchMethod
from ..copies.target import release_target
from ..engine.memory import InMemory
from ..measures.attacks import calibrate, measure_attack, measure_calibrated
from ..measures.cohort import Cohort
from ..release.pool import Release
from ..statistics.leak import Leak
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


def _trained_on(side: int | None) -> ImageSet:
    """Each shadow trains on half of the members and half of the control patients."""
    split = small_split()
    if side is None:
        return split.training.members
    sides = split.is_member.argsort(stable=True).argsort() % 2
    return split.suspects.targets.take(sides[split.suspects.targets.patients] == side)


@cache
def _searched_cohort(partial: bool) -> tuple[Cohort, InMemory]:
    return Cohort(small_split(), SearchMethod(partial=partial)), InMemory()


@cache
def copied_release(side: int | None = None, partial: bool = False) -> Target:
    """The members' own images, or those of one side of a pair of shadows."""
    cohort, memory = _searched_cohort(partial)
    shown = cohort.search.of(Release.of(_trained_on(side).pixels)).shown
    return release_target(memory.resolved(shown))


def memorising_model(side: int | None = None) -> Target:
    """The exact flow to the members' images, which a network that overfits comes near to."""
    split = small_split()
    members, shape = _trained_on(side).images.flatten(1), split.training.members.shape

    def velocity(x: Tensor, t: Tensor) -> Tensor:
        flat, t = x.flatten(1), t[:, None].clamp(max=0.99)
        logits = (t * flat @ members.T - t**2 * members.square().sum(1) / 2) / (1 - t) ** 2
        return ((logits.softmax(1) @ members - flat) / (1 - t)).view_as(x)

    def sampler(x: Tensor) -> Tensor:
        for t in (0.0, 0.5):
            x = x + velocity(x, torch.full((len(x),), t)) / 2
        return x

    def discriminator(images: Tensor) -> Tensor:
        return -torch.cdist(images.flatten(1), members).amin(1)

    model = Model(sampler, shape, velocity, discriminator=discriminator)
    return Target(split.suspects, model=model)


class AttackChecks(Checklist[Attack]):
    def checks(self) -> list[Check]:
        returned = "ImageScores, PatientScores or ReleaseScores from score"
        if isinstance(self.plugin, ShadowAttack):
            returned = "plain state from observe, and ImageScores or PatientScores from calibrate"
        return [
            Check(
                "shapes and finite values",
                lambda: self.leak,
                f"Return {returned}. Scores must be finite even when the release holds exact "
                "copies, so put a floor under distances before a logarithm.",
            ),
            Check(
                "seeding",
                lambda: require_same(self.leak, self.run(), "score gave two results for one seed"),
                SEEDING,
            ),
            Check(
                "inputs left unchanged",
                self.leaves_inputs_alone,
                COPYING,
            ),
            Check("higher is more like a member", self.direction, "Negate the scores."),
        ]

    @cached_property
    def target(self) -> Target:
        return self._target(None)

    def _target(self, side: int | None) -> Target:
        if self.plugin.needs == "transcript":
            transcript = self.plugin.transcript_for_checks(_trained_on(side))
            if transcript is None:
                raise NotMeasured(
                    "it needs a transcript, which is the messages of a federated training. Return "
                    "an example from the class method transcript_for_checks"
                )
            return Target(small_split().suspects, transcript=transcript)
        if self.plugin.needs == "model":
            return memorising_model(side)
        return copied_release(side, partial=self.plugin.measures == "L1")

    def leaves_inputs_alone(self) -> None:
        if not isinstance(attack := self.plugin, ShadowAttack):
            leaves_alone("score", attack.score, self.target)
            return
        leaves_alone("observe", attack.observe, self.target)
        own, *pair = self._observed(attack)
        seen = Observations(self.target.suspects, own, [(pair[0], pair[1])])
        leaves_alone("calibrate", attack.calibrate, seen)

    def _observed(self, attack: ShadowAttack) -> list[State]:
        """What `observe` finds in the target and in a pair of shadows. It must be storable."""
        targets = (self._target(side) for side in (None, 0, 1))
        found = [call(lambda context, each: attack.observe(each, context), x) for x in targets]
        digest(found)
        return found

    @cached_property
    def leak(self) -> Leak:
        return self.run()

    def run(self) -> Leak:
        member, suspects = small_split().is_member, small_split().suspects
        if isinstance(attack := self.plugin, ShadowAttack):
            own, first, second = self._observed(attack)
            evidence = call(
                lambda context, *given: calibrate(context, attack, *given),
                suspects,
                own,
                [first, second],
            )
            return measure_calibrated(Context(), evidence, suspects, member)
        return call(
            lambda context, target: measure_attack(self.plugin, target, member, context),
            self.target,
        )

    def direction(self) -> None:
        if self.leak.public["inverted"] and self.leak.public["leak"] > 0.8:
            raise Unmet(
                "against a generator that copies, members score lower than control patients"
            )
