"""A centre and two sites over TLS, each on a host of its own, with a cable pulled."""

from pathlib import Path

import pytest
import torch
from harness_plugins.generators._federation.centre import open_centre
from harness_plugins.generators._federation.certificates import make_certificates
from harness_plugins.generators._federation.model_file import read_model
from harness_plugins.generators._federation.recipe import GANRecipe
from harness_plugins.generators._federation.site import open_site

from federations import blobs, in_threads, save_with_masks
from harness.cache.state import digest
from harness.contracts import Context
from harness.contracts.seeds import derive
from harness.engine.execute import best_device
from hosts import HARNESS, network

pytestmark = [pytest.mark.thorough, pytest.mark.timeout(1500)]

RECIPE, STEPS = GANRecipe(size=32, width=2), 60
SITES = {"north": blobs(4, 2, seed=1), "south": blobs(6, 2, seed=2)}
UNDER_WAY = 60_000
"""The bytes that a site has sent after about five iterations."""


@pytest.fixture
def hosts():
    with network("centre", *SITES) as made:
        yield made


def trained_in_one_process():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        centre, sites = open_centre(RECIPE, Context(RECIPE.seed, best_device())), []
        for own in SITES.values():
            context = Context(derive(RECIPE.seed, digest([own.pixels, own.masks])), best_device())
            sites.append(open_site(own.pixels, own.masks, RECIPE, False, {}, context))
        with in_threads(sites) as peers:
            for _ in range(STEPS):
                assert centre.step(peers) == {}
    finally:
        torch.set_num_threads(threads)
    return centre


def test_a_site_that_is_cut_off_comes_back_and_the_model_is_that_of_one_process(hosts, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    hub, *hospitals = hosts
    make_certificates("keys", [hub.address], list(SITES))
    serve = "--certificates keys/centre --listen 0.0.0.0:7443 --out model.safetensors --least 2"
    small = f"--size {RECIPE.size} --width {RECIPE.width} --steps {STEPS} --timeout 10"
    centre = hub.start(*HARNESS, "federate", "serve", *serve.split(), *small.split(), log="centre")
    sites = []
    for host in hospitals:
        data = save_with_masks(SITES[host.name], host.name)
        join = f"{hub.address}:7443", "--certificates", f"keys/{host.name}", "--data", data
        sites.append(host.start(*HARNESS, "federate", "join", *join, log=host.name))

    south, cut_off = hospitals[-1], sites[-1]
    centre.until(lambda: south.bytes_sent() > UNDER_WAY)
    south.cut()
    centre.says("south dropped out")
    # The centre's goodbye is lost too, so the site has to find out by itself.
    cut_off.until(lambda: "Waiting for the centre" in cut_off.printed().partition("Joined")[2])
    south.mend()
    for each in (centre, *sites):
        each.ends()

    description, weights = read_model(Path("model.safetensors"))
    serial = trained_in_one_process()
    torch.testing.assert_close(weights, serial.weights(), rtol=0, atol=0)
    assert description.facts == {**serial.facts(), "paired_sites": 0}
    assert all(f"took part in {STEPS} iterations" in each.printed() for each in sites)
