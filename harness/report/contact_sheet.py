"""Many images on one page. A sheet may show patients, so it belongs in a private folder."""

import math
from pathlib import Path

import torch
from PIL import Image, ImageDraw
from torch import Tensor

from ..pictures import picture

COLUMNS, TILE, GAP, HEADING = 12, 96, 2, 30


def write_contact_sheet(pixels: Tensor, title: str, path: Path, most: int = 96) -> None:
    """Up to `most` images, taken evenly from the set."""
    shown = pixels[torch.linspace(0, len(pixels) - 1, min(most, len(pixels))).long()]
    pitch, rows = TILE + GAP, math.ceil(len(shown) / COLUMNS)
    mode = "L" if pixels.shape[1] == 1 else "RGB"
    sheet = Image.new(mode, (COLUMNS * pitch + GAP, HEADING + rows * pitch), "#202020")
    ImageDraw.Draw(sheet).text((6, 6), f"PRIVATE   {title}", fill="white", font_size=15)
    for index, image in enumerate(shown):
        row, column = divmod(index, COLUMNS)
        tile = picture(image).resize((TILE, TILE), Image.Resampling.BICUBIC)
        sheet.paste(tile, (GAP + column * pitch, HEADING + row * pitch))
    sheet.save(path, compress_level=1)
