import sys

import cv2
import numpy as np
import psutil
import pytest

from harness.copies.calibration import LOWEST_SCORE
from harness.toolkit.pieces import PieceSearch
from scans import in_lung_window, volume

SIDE = 192
IMAGES = in_lung_window(volume(0, 16, SIDE))
REAL, STRANGERS = IMAGES[:12], IMAGES[12:]


@pytest.fixture(scope="module")
def search():
    return PieceSearch(list(REAL), np.arange(12))


def pasted(part, top=20, left=100, host=STRANGERS[0]):
    image = host.copy()
    image[top : top + len(part), left : left + part.shape[1]] = part
    return image


def found_in(search, image, **options):
    pieces = search.pieces(np.ascontiguousarray(image), **options)
    return [each for each in pieces if each.score >= LOWEST_SCORE]


@pytest.mark.parametrize(
    "change",
    [
        lambda image: cv2.resize(image[50:146, 30:126], (SIDE, SIDE)),
        lambda image: pasted(image[90:170, 10:90][:, ::-1]),
        lambda image: 255 - np.rot90(image)[:120],
        lambda image: np.pad(image, ((700, 30), (500, 400)), constant_values=255),
    ],
    ids=["enlarged crop", "mirrored patch", "turned negative", "in a large frame"],
)
def test_a_piece_is_traced_to_its_image_alone(search, change):
    assert [each.image for each in found_in(search, change(REAL[5]))] == [5]


def test_each_tile_of_a_sheet_is_traced(search):
    sheet = np.block([[REAL[1], REAL[2]], [STRANGERS[0], REAL[3]]])
    assert {each.image for each in found_in(search, sheet)} == {1, 2, 3}


def test_the_outlines_lie_where_the_patch_was_put_and_where_it_came_from(search):
    (piece,) = found_in(search, pasted(REAL[5][90:170, 10:90]))
    assert piece.here.mean(0) == pytest.approx([140, 60], abs=6)
    assert piece.there.mean(0) == pytest.approx([50, 130], abs=6)


def test_strangers_a_blank_and_a_patient_who_is_left_out_give_nothing(search):
    assert not any(found_in(search, each) for each in [*STRANGERS, 0 * REAL[0], REAL[0][:3, :3]])
    assert not found_in(search, REAL[5], without=5)


def test_a_marker_that_all_patients_share_accuses_no_one():
    marker = in_lung_window(volume(9, 1, 80))[0]
    marked = [pasted(marker, 5 * n, 100 - 6 * n, each) for n, each in enumerate(IMAGES)]
    shared = PieceSearch(marked[:12], np.arange(12))
    assert not any(found_in(shared, each) for each in marked[12:])
    alone = PieceSearch([marked[0], *REAL[1:]], np.arange(12))
    assert [each.image for each in found_in(alone, marked[12])] == [0]


@pytest.mark.parametrize("query", [REAL[0][:12, :12], REAL[0]], ids=["tiny", "large"])
def test_images_too_small_for_any_point_give_no_piece(query):
    assert PieceSearch(list(REAL[:, :12, :12]), np.arange(12)).pieces(query) == []


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a process's libraries from /proc")
def test_no_process_loads_both_torch_and_faiss_and_the_index_ends_with_its_search():
    before = set(psutil.Process().children())
    search = PieceSearch(list(REAL), np.arange(12))
    (child,) = set(psutil.Process().children()) - before
    libraries = " ".join(each.path for each in child.memory_maps())
    assert "faiss" in libraries and "libtorch" not in libraries
    assert "faiss" not in sys.modules
    del search
    child.wait(10)


def test_an_index_that_dies_is_an_error_and_never_an_empty_answer():
    before = set(psutil.Process().children())
    search = PieceSearch(list(REAL), np.arange(12))
    for child in set(psutil.Process().children()) - before:
        child.kill()
    for _ in range(2):
        with pytest.raises(RuntimeError, match="holds the index ended"):
            search.pieces(REAL[0])


def test_an_index_with_fewer_lists_than_are_read_still_finds_a_copy():
    few = REAL[:8, :64, :64]
    assert [each.image for each in found_in(PieceSearch(list(few), np.arange(8)), few[3])] == [3]
