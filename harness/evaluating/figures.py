"""An evaluation's figures. They open no window, and show themselves in a notebook."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from torch import Tensor

from ..console.text import printable
from ..errors import InputError


class Shown(Figure):
    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()


def roc_figure(curves: Mapping[str, Tensor]) -> Figure:
    if not curves:
        raise InputError("no attack that has a ROC curve was measured")
    figure = Shown((4.6, 4.4), dpi=120, layout="constrained")
    axes = figure.subplots()
    least = min(float(false[false > 0].min()) for false, _ in curves.values()) * 0.8
    for (name, curve), style in zip(curves.items(), ("-", "-.", ":"), strict=False):
        axes.plot(*curve.clamp(min=least / 2).numpy(), style, label=name, linewidth=1.8)
    axes.plot([least, 1], [least, 1], "--", color="grey", linewidth=0.8, label="Guessing")
    axes.set(xscale="log", yscale="log", xlim=(least, 1), ylim=(least, 1.08))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if least > 0.004 else (1,)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())
    axes.set_xlabel("False positive rate (control patients named)")
    axes.set_ylabel("True positive rate (members named)")
    axes.legend(loc="lower right", fontsize=8)
    return figure


def pairs_figure(pairs: Sequence[tuple[int, Tensor, Tensor, str, str, float]]) -> Figure:
    if not pairs:
        raise InputError("there are no pairs, since no synthetic images were given")
    figure = Shown((max(6.5, 1.45 * len(pairs)), 4.1), dpi=120, layout="constrained")
    columns = figure.subplots(2, len(pairs), squeeze=False).T
    for (above, below), (number, made, real, role, name, distance) in zip(
        columns, pairs, strict=True
    ):
        kind = "near-copy" if distance <= 1 else "no copy"
        _show(above, made, f"synthetic {number}\n{kind}, {distance:.2f}")
        _show(below, real, f"{role}\n{printable(name)[-22:]}")
    figure.suptitle(
        "The closest pairs, with their distances. Do not share: these are patients",
        fontsize=9,
    )
    return figure


def _show(axes: Any, pixels: Tensor, title: str) -> None:
    """A volume is shown by its middle slice."""
    if pixels.ndim == 4:
        pixels = pixels[:1, len(pixels[0]) // 2].mT.flip(1)
    axes.imshow(torch.movedim(pixels, 0, -1).numpy(), cmap="gray", vmin=0, vmax=255)
    axes.set_title(title, fontsize=8, parse_math=False)
    axes.set_axis_off()
