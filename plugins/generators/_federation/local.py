"""A federation on one machine. Each site is a process that is given its own images and no others.

Beside the messages of training, the harness tells such a site to "begin" and to "save". A site
that joins from another machine answers neither.
"""

import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

import torch
from torch import Tensor

from harness.contracts import Context, ImageSet
from harness.runtime import Launched, leave, thread_limits

from .centre import Centre, Peer, open_centre
from .frames import BrokenLink, Link
from .learner import CHECKPOINT_SECONDS
from .recipe import GANRecipe
from .site import open_site
from .transcript import Recorder

SECONDS = 3600
OWN_LIMIT = 2**40
"""Between our own processes, where a site's whole set is one frame."""


def train_locally(
    sites: Sequence[ImageSet],
    recipe: GANRecipe,
    steps: int,
    paired: bool,
    weights: Mapping[str, Tensor],
    recorder: Recorder,
    context: Context,
) -> Centre:
    """Train for `steps` iterations, from the latest checkpoint if there is one."""
    centre = open_centre(recipe, context, recorder)
    discriminators: Sequence[Mapping[str, Tensor]] = [{}] * len(sites)
    if context.checkpoints and (saved := context.checkpoints.latest(steps)):
        own, discriminators, transcript = saved[1]
        centre.restore(own)
        recorder.restore(transcript)
    with ExitStack() as stack:
        threads = max(1, torch.get_num_threads() // len(sites))
        links = [stack.enter_context(_site_process(threads)) for _ in sites]
        for number, (link, site, state) in enumerate(
            zip(links, sites, discriminators, strict=True)
        ):
            assert site.masks is not None
            seed, device = context.generator("site", number).initial_seed(), str(context.device)
            settings = {"recipe": recipe.model_dump(), "paired": paired}
            images = {"pixels": site.pixels, "masks": site.masks}
            link.send("begin", images, **settings, seed=seed, device=device)
            link.send("weights", weights)
            link.send("state", state)
        peers = {f"site {n + 1}": Peer(links[n], len(site)) for n, site in enumerate(sites)}
        saved_at = time.monotonic()
        for step in context.track(range(centre.steps, steps)):
            for name, error in centre.step(peers).items():
                raise BrokenLink(f"{name} stopped: {error}")
            due = step + 1 == steps or time.monotonic() - saved_at > CHECKPOINT_SECONDS
            if context.checkpoints and due:
                for link in links:
                    link.send("save")
                discriminators = [link.receive("state").tensors for link in links]
                everything = centre.state(), discriminators, recorder.transcript()
                context.checkpoints.save(step + 1, everything)
                saved_at = time.monotonic()
    return centre


@contextmanager
def _site_process(threads: int) -> Iterator[Link]:
    ours, theirs = socket.socketpair()
    with theirs:
        site = Launched(__name__, thread_limits(threads), stdin=theirs.fileno())
    try:
        with ours:
            yield Link(ours, SECONDS, OWN_LIMIT)
    finally:
        site.end()


def _be_a_site(link: Link) -> None:
    begin = link.receive("begin")
    given, weights = begin.fields, link.receive("weights").tensors
    context = Context(given["seed"], torch.device(given["device"]))
    images = begin.tensors["pixels"], begin.tensors["masks"]
    site = open_site(*images, GANRecipe.of(given["recipe"]), given["paired"], weights, context)
    if state := link.receive("state").tensors:
        site.learner.restore(state)
    while True:
        frame = link.receive("draw", "save")
        if frame.kind == "save":
            link.send("state", site.learner.state())
        else:
            site.take_part(link, frame)


if __name__ == "__main__":
    with suppress(BrokenLink):  # The centre has ended, however it did, and so does this process.
        _be_a_site(Link(socket.socket(fileno=0), SECONDS, OWN_LIMIT))
    leave()
