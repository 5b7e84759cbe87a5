"""The digests by which results know their data and their split.

Rows share a table only if both agree, so they may never change. The names here are spelt out for
that reason: a field that is added to `ImageSet` or `Suspects` needs a digest of its own.
"""

from ..cache.state import Fields, digest
from ..contracts import ImageSet
from .split import Split


def data_digest(images: ImageSet) -> str:
    return digest(_frozen(images))


def split_digest(split: Split) -> str:
    sets = ("targets", "probes", "reference")
    suspects = {name: _frozen(getattr(split.suspects, name)) for name in sets}
    return digest([Fields("Suspects", suspects), split.is_member])


def _frozen(images: ImageSet) -> Fields:
    names = ("pixels", "patients", "sites", "masks")
    return Fields("ImageSet", {name: getattr(images, name) for name in names})
