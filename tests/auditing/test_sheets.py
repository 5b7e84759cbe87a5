import numpy as np
import pytest

from harness.auditing.contents.sheets import tiles_of
from scans import in_lung_window, volume

IMAGES = in_lung_window(volume(0, 24, 32))


@pytest.mark.parametrize(("gutter", "shade"), [(0, 0), (2, 0), (9, 255)])
@pytest.mark.parametrize("columns", [6, 8, 24])
def test_a_sheet_is_cut_into_its_samples(gutter, shade, columns):
    padded = np.pad(IMAGES, ((0, 0), (gutter, 0), (gutter, 0)), constant_values=shade)
    rows = [list(padded[at : at + columns]) for at in range(0, len(IMAGES), columns)]
    tiles = list(tiles_of(np.pad(np.block(rows), (0, gutter), constant_values=shade)))
    assert len(tiles) == len(IMAGES)
    assert tiles[-1][0] == f"tile {columns} of row {len(rows)}"
    for (_, tile), image in zip(tiles, IMAGES, strict=True):
        assert min(tile.shape) >= 20
        assert (
            (np.lib.stride_tricks.sliding_window_view(image, tile.shape) == tile).all((2, 3)).any()
        )


def test_a_plain_image_is_no_sheet():
    images = [*in_lung_window(volume(1, 24, 96)), np.zeros((64, 64), np.uint8), IMAGES[0][:1]]
    assert not [tile for image in images for tile in tiles_of(image)]
