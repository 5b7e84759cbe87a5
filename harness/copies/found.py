"""What a search for copies finds, whether it matches whole images or parts of them."""

from torch import Tensor

from ..contracts.record import record

LEAST_TRACED = 0.5
"""A search that traces half of all pieces finds at least one of five in 97% of sets."""


@record
class Found:
    """Pairs of a synthetic image and a real one, with one entry in each tensor for each pair."""

    images: Tensor
    """Indices into the pool."""
    originals: Tensor
    """Indices into the real images that were searched."""
    patients: Tensor
    """The originals' patients, numbered as in `whole.everyone`."""
    distances: Tensor
    """In units of the threshold."""
    strangers: Tensor
    """The distances of real images to other patients' images, in the same units."""
    threshold: float = 1.0
    """In the matcher's own units."""
    regions: Tensor | None = None
    """Of partial copies, (pairs, 2, 4, 2): the corners in the image, and in the original."""
    planted: Tensor | None = None
    """The distances of any copies with which the matcher tested itself."""

    @property
    def are_copies(self) -> Tensor:
        return self.distances <= 1

    @property
    def missed_planted(self) -> bool:
        """If so, that nothing was found says little."""
        return (
            self.planted is not None and float((self.planted <= 1).double().mean()) < LEAST_TRACED
        )
