"""Rows share a table only if these digests agree, so a change would orphan every stored result."""

from dataclasses import dataclass

import pytest

from harness.contracts import ImageSet
from harness.data.digests import data_digest
from suites import bench, write_suite

PHANTOMS = "fed5f0b655c23a726b1b0c3f0b4b6aa6a2e9cc8f3caa5b71b115b4d360dd6583"
PHANTOMS_SPLIT = "c3d4160c1ae9f722558251e4fda6eb72dcdf03c1b4c38cd89f10ab3df280635d"
LUNG_CT = "dc16af397d86f94ddd6e49148dcd5e1068d7f53703fa53e240edae2b7113af87"
LUNG_CT_SPLITS = {
    "shares": "4bef78b723378c48be413ea8e6b15ce5b966883d7b00c802daeb7642c482802f",
    "coins": "e0b11cc6094e841e97088543230ca538510000ac2db4ae87a17192491ba87f00",
}


def digests(data=None, **settings):
    suite = write_suite(settings=settings, generators=["noise"])
    protocol = bench(suite, data=data, dry_run=True)[0]["protocol"]
    return protocol["data"]["digest"], protocol["split"]["digest"]


@pytest.mark.slow
def test_the_phantoms_keep_their_digests():
    assert digests() == (PHANTOMS, PHANTOMS_SPLIT)


@pytest.mark.slow
@pytest.mark.parametrize("membership", LUNG_CT_SPLITS)
def test_lung_ct_keeps_its_digests(real_data, membership):
    found = digests(real_data("lung-ct"), membership=membership)
    assert found == (LUNG_CT, LUNG_CT_SPLITS[membership])


def test_a_field_that_images_gain_does_not_change_their_digest(drawn):
    @dataclass(frozen=True, eq=False)
    class WithClasses(ImageSet):
        classes: object = None

    images = drawn(20, 4).images
    fields = images.pixels, images.patients, images.sites, images.masks
    assert data_digest(WithClasses(*fields, images.patients % 2)) == data_digest(images)
