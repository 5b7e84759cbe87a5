"""Many images on one page. A sheet may show patients, so it belongs in a private folder."""

import io
import math

import torch
from PIL import Image, ImageDraw
from torch import Tensor

from ..toolkit.pictures import picture

COLUMNS, TILE, GAP, HEADING = 12, 96, 2, 30


def contact_sheet(pixels: Tensor, title: str, mark: str = "PRIVATE", most: int = 96) -> bytes:
    """A PNG file of up to `most` images, taken evenly from the set."""
    shown = pixels[torch.linspace(0, len(pixels) - 1, min(most, len(pixels))).long()]
    pitch, rows = TILE + GAP, math.ceil(len(shown) / COLUMNS)
    mode = "L" if pixels.shape[1] == 1 else "RGB"
    sheet = Image.new(mode, (COLUMNS * pitch + GAP, HEADING + rows * pitch), "#202020")
    ImageDraw.Draw(sheet).text((6, 6), f"{mark}   {title}", fill="white", font_size=15)
    for index, image in enumerate(shown):
        row, column = divmod(index, COLUMNS)
        tile = picture(image).resize((TILE, TILE), Image.Resampling.BICUBIC)
        sheet.paste(tile, (GAP + column * pitch, HEADING + row * pitch))
    file = io.BytesIO()
    sheet.save(file, "PNG", compress_level=1)
    return file.getvalue()
