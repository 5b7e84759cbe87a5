"""Finding a piece of a real image in another: a crop, a pasted patch, or one tile of a sheet.

Patches of anatomy match everywhere. What marks a copy is that many points agree on one placement,
and that fine detail then lines up, for this patient and not for others.
"""

from .detail import Grey
from .search import Piece, PieceSearch, as_grey

__all__ = ["Grey", "Piece", "PieceSearch", "as_grey"]
