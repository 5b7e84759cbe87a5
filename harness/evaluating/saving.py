"""`harness evaluate --out`."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from ..cache.files import write_whole
from ..console.text import plain
from ..errors import InputError
from ..publishing.folders import check_export, check_shareable, claimed, private_of
from .result import Evaluation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES, CURVES, PAIRS = "evaluation.json", "roc.png", "pairs.png"


@contextmanager
def saving(
    out: Path | None, inputs: Sequence[Path | None]
) -> Iterator[Callable[[Evaluation], list[Text]]]:
    """Check the folder before any work. What saves a result there gives the lines to tell of it."""
    if out is None:
        yield lambda found: []
        return
    check_shareable(out, *inputs)
    check_export([each for each in inputs if each], out)
    for name in (each for each in (FIGURES, CURVES) if (out / each).exists()):
        raise InputError(f"{out / name}: it would be overwritten. Move it, or choose another --out")

    def save(found: Evaluation) -> list[Text]:
        found.to_json(out / FIGURES)
        if found.curves:
            write_whole(out / CURVES, _png(found.plot_roc()))
        if not found.pairs:
            return [plain(f"Safe to share: {out}")]
        write_whole(pairs := private_of(out) / PAIRS, _png(found.plot_pairs()), private=True)
        return [plain(f"Safe to share: {out}"), plain(f"Not to be shared: {pairs}")]

    with claimed(out):
        yield save


def _png(figure: "Figure") -> bytes:
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()
