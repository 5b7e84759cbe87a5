"""The checks of a gate."""

from functools import cached_property

import torch
from torch import Tensor

from ..cache.state import as_stored
from ..contracts import Candidates, Gate, NotMeasured, State, to_images
from ..release.filter import fit_gate, score_pool
from ..release.pool import Pool
from .checklist import (
    COPYING,
    SEEDING,
    STORING,
    Check,
    Checklist,
    Unmet,
    call,
    leaves_alone,
    require_close,
    require_same,
    same,
    small_split,
)

EACH = 12


class GateChecks(Checklist[Gate]):
    def checks(self) -> list[Check]:
        return [
            Check(
                "shapes and finite values",
                lambda: self.scored,
                "Have score return Candidates with scores of shape (n,) and embeddings of shape "
                "(n, d). They must be finite, even for an exact copy of a member's image.",
            ),
            Check("seeding", self.seeding, SEEDING),
            Check("inputs left unchanged", self.inputs, COPYING),
            Check("state round trip", self.round_trip, STORING),
            Check(
                "batch invariance",
                self.batches,
                "Call eval() on networks, and normalise by what fit saw. If scores are meant to "
                "depend on the whole pool, set `transductive = True` on the class.",
            ),
            Check("higher is safer", self.direction, "Negate the scores."),
        ]

    @cached_property
    def pixels(self) -> Tensor:
        """Copies of members, and then strangers."""
        split = small_split()
        return torch.cat([split.training.members.pixels[::3][:EACH], split.control.pixels[:EACH]])

    @cached_property
    def state(self) -> State:
        return self.fit()

    @cached_property
    def scored(self) -> Candidates:
        return self.score(self.plugin, self.state)

    def fit(self, split: int = 0) -> State:
        return call(lambda context: fit_gate(context, self.plugin, small_split(split).training))

    def score(self, plugin: Gate, state: State, count: int | None = None) -> Candidates:
        pool = Pool(self.pixels[:count], None, {})
        return call(lambda context, state: score_pool(context, plugin, state, pool), state)

    def seeding(self) -> None:
        again = self.score(self.plugin, self.state)
        require_same(self.scored, again, "score gave two results for one seed")
        again = self.score(self.plugin, self.fit())
        require_same(self.scored, again, "fit gave two results for one seed")

    def inputs(self) -> None:
        leaves_alone("fit", self.plugin.fit, small_split().training)
        leaves_alone("score", self.plugin.score, self.state, to_images(self.pixels))

    def round_trip(self) -> None:
        state = self.fit()
        expected, kept = self.score(self.plugin, state), as_stored(state)
        if not same(expected, self.score(self.plugin, state)):
            raise NotMeasured("its scores differ between two calls with one seed")
        self.fit(split=1)  # This replaces whatever the first fit left outside its state.
        require_same(expected, self.score(self.unused, kept), "a stored state gave other scores")

    def batches(self) -> None:
        if self.plugin.transductive:
            raise NotMeasured(
                "it is transductive, so its scores are meant to depend on the whole pool"
            )
        count = EACH + 3
        whole, part = (self.score(self.plugin, self.state, each) for each in (None, count))
        require_close(whole.scores[:count], part.scores, "its scores")
        require_close(whole.embeddings[:count], part.embeddings, "its embeddings")

    def direction(self) -> None:
        copies, strangers = self.scored.scores[:EACH], self.scored.scores[EACH:]
        if (copies[:, None] > strangers).float().mean() > 0.9:
            raise Unmet(
                "copies of members' images score higher than other patients' images, so the gate "
                "would keep them"
            )
