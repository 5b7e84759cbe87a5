import numpy as np

from harness.cache.shelf import Shelf, Shelved
from harness.engine.task import stage
from harness.toolkit.pieces.search import on_threads

IMAGES = [np.random.default_rng(n).integers(256, size=(5 + n, 9), dtype="u1") for n in range(40)]


def test_images_come_back_as_they_were_put_and_leave_no_file(tmp_path):
    shelf = Shelf(tmp_path)
    shelved = Shelved(on_threads(shelf.put, [each.T for each in IMAGES]))
    assert [each.T.tolist() for each in shelved] == [each.tolist() for each in IMAGES]
    assert shelved[3:5][1].tolist() == IMAGES[4].T.tolist()
    assert not any(tmp_path.iterdir())


def test_a_task_knows_them_by_every_pixel_their_shapes_and_their_order():
    def key(images):
        return stage("s")(on_threads).task("")(images=Shelved(map(Shelf().put, images))).key

    changed = [IMAGES[0] ^ np.eye(5, 9, 8, "u1"), IMAGES[1]]
    reshaped = [IMAGES[0].reshape(9, 5), IMAGES[1]]
    assert key(IMAGES[:2]) == key([each.copy() for each in IMAGES[:2]])
    assert len({key(each) for each in (IMAGES[:2], IMAGES[1::-1], changed, reshaped)}) == 4
