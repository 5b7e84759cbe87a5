"""The checks of a selector."""

import torch
from torch import Tensor

from ..contracts import Candidates, Selector
from ..release import checks as contract
from .checklist import COPYING, SEEDING, Check, Checklist, call, leaves_alone, require_same

COUNT, SIZE, DIMENSIONS = 60, 20, 8


def candidates() -> Candidates:
    generator = torch.Generator().manual_seed(0)
    scores = torch.rand(COUNT, generator=generator, dtype=torch.float64)
    return Candidates(scores, torch.randn(COUNT, DIMENSIONS, generator=generator))


class SelectorChecks(Checklist[Selector]):
    def checks(self) -> list[Check]:
        return [
            Check(
                "distinct indices",
                lambda: self.select(candidates()),
                "Return exactly `size` whole numbers under len(candidates), with none repeated.",
            ),
            Check("seeding", self.seeding, SEEDING),
            Check(
                "inputs left unchanged",
                lambda: leaves_alone("select", self.plugin.select, candidates(), SIZE),
                COPYING,
            ),
            Check(
                "all candidates",
                lambda: self.select(candidates(), COUNT),
                "Allow a size that equals len(candidates), since a gate may leave just as many as "
                "are to be released.",
            ),
            Check(
                "ties and repeats",
                self.ties,
                "Mask out what is picked already, and allow for distances of 0: the gate `none` "
                "gives equal scores, and a generator that repeats one image gives equal "
                "embeddings.",
            ),
        ]

    def select(self, given: Candidates, size: int = SIZE) -> Tensor:
        picks = call(lambda context, given: self.plugin.select(given, size, context), given)
        return contract.indices("the picks", picks, size, COUNT).sort().values

    def seeding(self) -> None:
        first, second = self.select(candidates()), self.select(candidates())
        require_same(first, second, "select gave two results for one seed")

    def ties(self) -> None:
        given = candidates()
        self.select(Candidates(0 * given.scores, given.embeddings[torch.arange(COUNT) % 5]))
