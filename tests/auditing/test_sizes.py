"""An audit that is too large for its memory compares whole images at a smaller side."""

import numpy as np
import pytest
import torch

import harness
from harness.auditing import sizes
from harness.copies import lookup, matching, search
from harness.toolkit import shortlist
from scans import save_patients


def test_the_side_falls_only_as_far_as_the_count_of_images_demands():
    counts = 2_000, 50_000, 150_000, 10**7
    assert [sizes.side_for(each) for each in counts] == [128, 64, 48, 32]


@pytest.mark.thorough
@pytest.mark.usefixtures("few_strangers")
def test_a_copy_is_traced_at_the_smallest_side_and_through_the_indexes(drawn, monkeypatch):
    monkeypatch.setattr(sizes, "MOST_VALUES", 1)
    for module in (lookup, search, shortlist):
        monkeypatch.setattr(module, "LARGE", 50)
    monkeypatch.setattr(shortlist, "SAMPLE", 200)
    monkeypatch.setattr(search, "ENCODER_STEPS", 100)
    monkeypatch.setattr(matching, "TO_WIDE", 100)
    real, others = (drawn(60, 4).images.take(x) for x in torch.arange(240).split([200, 40]))
    np.save("made.npy", torch.cat([others.pixels, real.pixels[:1].flip(-1)]).numpy())
    found = harness.audit(save_patients(real, "real.npz"), None, "made.npy", "out")
    assert (found["verdict"], found["duplicates"]) == ("leak", 1)
    assert (found["protocol"]["size"], found["protocol"]["encoder_steps"]) == (32, 100)
