"""Small images that follow their masks, and sites that run in threads."""

import csv
import socket
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import torch
from harness_plugins.generators._federation.centre import Peer
from harness_plugins.generators._federation.frames import BrokenLink, Link
from PIL import Image
from scipy import ndimage

from harness.contracts import ImageSet

GAN = {"name": "asyndgan", "width": 2, "steps": 3, "perceptual": "none"}


def blobs(patients, each, sites=2, seed=0):
    """Bright blobs on a texture that nothing but the image itself gives away."""
    noise = np.random.default_rng(seed).normal(size=(2, patients * each, 32, 32))
    shapes, texture = ndimage.gaussian_filter(noise, (0, 0, 2, 2))
    masks = shapes > 0.08
    pixels = (90 + 90 * masks + 150 * texture).clip(0, 255).astype(np.uint8)
    numbers = torch.arange(patients).repeat_interleave(each)
    return ImageSet(
        torch.from_numpy(pixels)[:, None], numbers, numbers % sites, torch.from_numpy(masks).int()
    )


def save_with_masks(images, folder, roles=None):
    folder = Path(folder)
    folder.mkdir()
    with (folder / "manifest.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["path", "mask", "patient", "site", "role"])
        for n, patient in enumerate(images.patients.tolist()):
            Image.fromarray(images.pixels[n, 0].numpy()).save(folder / f"{n}.png")
            Image.fromarray(images.masks[n].byte().numpy()).save(folder / f"mask{n}.png")
            role = roles[patient] if roles else ""
            rows.writerow([f"{n}.png", f"mask{n}.png", f"p{patient}", int(images.sites[n]), role])
    return folder


@contextmanager
def in_threads(sites, link=Link):
    """The centre's peers."""

    def attend(site, connection):
        with connection, suppress(BrokenLink):
            own = Link(connection, 60, 2**20)
            while True:
                site.take_part(own, own.receive("draw"))

    peers, threads = {}, []
    for number, site in enumerate(sites):
        ours, theirs = socket.socketpair()
        peers[str(number)] = Peer(link(ours, 60, 2**20), len(site.pixels))
        threads.append(threading.Thread(target=attend, args=(site, theirs)))
        threads[-1].start()
    try:
        yield peers
    finally:
        for peer, thread in zip(peers.values(), threads, strict=True):
            peer.link.close()
            thread.join()
