from dataclasses import dataclass

from harness.contracts import Attack, Context, ImageScores, Target, hookimpl

from ._nearness import distance, nearness


@dataclass(frozen=True)
class MIA(Attack):
    """L2: does the release come nearer to members' images than to other patients'?

    s(x) = log d(x, R) - log d(x, G), where the reference images R correct for how common x is. It
    is taken in pixels, and again with disguises taken off. The raw value uses -d(x, G).
    """

    measures = "L2"
    heading = "Membership (L2)"
    explanation = "Can someone who holds a real image tell that it was trained on?"
    standard = True

    def score(self, target: Target, context: Context) -> ImageScores:
        pixels = target.views["pixels"]
        raw = -distance(pixels.targets, pixels.release, context)
        return ImageScores(nearness(target, False, context), raw_scores=raw)


@hookimpl
def register_plugins() -> list[type]:
    return [MIA]
