from dataclasses import dataclass

from harness.contracts import Attack, Context, ImageScores, Target, hookimpl

from ._nearness import distance, nearness


@dataclass(frozen=True)
class MIA(Attack):
    """Membership (L2): is the release nearer to members' images than to other patients' images?

    A real image x scores s(x) = log d(x, R) - log d(x, G), where d is the distance to the nearest
    image of a set, G is the release, and R holds the reference patients' images. The first term
    corrects for how common x is. The score is taken in pixels, and again after undoing changes such
    as mirroring. The raw value, which is reported beside it, uses -d(x, G) alone.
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
