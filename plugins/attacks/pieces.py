from dataclasses import dataclass

import torch
from torch import Tensor

from harness.contracts import Attack, Context, ReleaseScores, Target, hookimpl, to_pixels


@dataclass(frozen=True)
class Pieces(Attack):
    """What share of the released images hold a piece of a member's image?

    A piece is a crop, a pasted patch or one tile in a grid of images. An image's score says how
    well its fine detail lines up with a suspect's image, in the place where they fit best. Detail
    that other suspects have in that place too does not count.
    """

    measures = "L1"
    heading = "Copied pieces"
    explanation = "What share of the released images hold a crop or a patch of a training image?"

    def score(self, target: Target, context: Context) -> ReleaseScores:
        # Here, so that only a run with this attack waits for OpenCV to load.
        from harness.toolkit.pieces import PieceSearch, as_grey

        assert target.release is not None
        real, count = target.suspects.targets, len(target.release)
        search = PieceSearch(as_grey(real.pixels), real.patients.numpy(), context.progress)
        queries = as_grey(torch.cat([to_pixels(target.release), target.suspects.reference.pixels]))

        def best(rows: range) -> Tensor:
            found = search.pieces_in_each(queries[rows.start : rows.stop])
            return torch.tensor([each[0][:2] if each else (0, 0) for each in found]).double()

        scores, images = torch.cat(list(context.batched("pieces", best, len(queries), 16))).T
        return ReleaseScores(real.patients[images[:count].long()], scores[:count], scores[count:])


@hookimpl
def register_plugins() -> list[type]:
    return [Pieces]
