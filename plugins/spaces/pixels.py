from collections.abc import Callable, Mapping
from dataclasses import dataclass

from torch import Tensor

from harness.contracts import Context, Space, hookimpl, require_positive
from harness.toolkit import at_most


@dataclass(frozen=True)
class Pixels(Space):
    """The pixels themselves, averaged down to at most `side` by `side`. It needs no download."""

    side: int = 64

    def __post_init__(self) -> None:
        require_positive(self, "side")

    def recipe(self, side: int) -> str:
        return f"{min(side, self.side)} px, values in [-1, 1]"

    def load(self, weights: Mapping[str, Tensor], context: Context) -> Callable[[Tensor], Tensor]:
        return lambda images: at_most(images, self.side).flatten(1)


@hookimpl
def register_plugins() -> list[type]:
    return [Pixels]
