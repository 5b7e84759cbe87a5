"""`harness federate join`: a site, which connects outward and listens for nobody."""

import socket
import ssl
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from torch import Tensor

from harness.contracts import Context, InputError, NotMeasured
from harness.runtime import Session, counted, digest, parse_window

from .addresses import MOST_SECONDS, TIMEOUT_SECONDS, check_waits, parse_address
from .certificates import IDENTITY, tls
from .frames import BrokenLink, Frame, Link
from .keepalive import keep_alive
from .learner import CHECKPOINT_SECONDS
from .perceptual import WEIGHTS
from .recipe import PROTOCOL, GANRecipe
from .site import MOST_STEPS, TrainingSite, open_site

RETRY_SECONDS = 1
CONNECT_SECONDS = 10


def join(
    address: str,
    certificates: str | Path,
    *,
    data: str | Path,
    paired: bool = False,
    patience: float = 3600,
    weights: str | Path | None = None,
    cache: str | Path | None = None,
    console: Console | None = None,
) -> int:
    """Take part until the centre is done, and return in how many iterations.

    A lost connection is made again. After `patience` seconds without the centre it raises
    `BrokenLink`.
    """
    folder = Path(certificates)
    (host, port), security = parse_address(address), tls(folder, centre=False)
    check_waits(patience=patience)
    session = Session(cache, weights, console)
    if not session.has_masks(Path(data)):
        raise InputError(f"{data}: every image needs a mask, in a manifest's column `mask`")
    if paired:
        session.warn("with --paired, the centre can rebuild this site's images")
    member = _Member(Path(data), paired, folder / IDENTITY, session)
    heard_at, said = time.monotonic(), ""
    while True:
        try:
            with closing(_connect(host, port, security)) as link:
                welcome = _next(link, "welcome")
                keep_alive(link.connection, _timeout(welcome))
                link.seconds, heard_at = patience, time.monotonic()
                try:
                    if member.attend(link, welcome):
                        return member.iterations
                finally:
                    heard_at, said = time.monotonic(), ""
        except ssl.SSLCertVerificationError as error:
            raise InputError(
                f"{address}: this is not the centre that the keys in {folder} were made for: "
                f"{error.verify_message}"
            ) from error
        except (OSError, BrokenLink) as error:
            if time.monotonic() - heard_at > patience:
                raise BrokenLink(
                    f"no centre at {address} for {patience:g} seconds: {error}"
                ) from error
            if said != (said := str(error)):
                session.say(f"Waiting for the centre: {error}")
            time.sleep(RETRY_SECONDS)


def _connect(host: str, port: int, security: ssl.SSLContext) -> Link:
    connection = socket.create_connection((host, port), CONNECT_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Link(security.wrap_socket(connection, server_hostname=host), CONNECT_SECONDS)


def _timeout(welcome: Frame) -> int:
    """After so long the centre drops a silent site, which then has to connect again."""
    given = "timeout" in welcome.fields
    return welcome.number("timeout", 1, MOST_SECONDS) if given else TIMEOUT_SECONDS


def _next(link: Link, *kinds: str) -> Frame:
    frame = link.receive(*kinds, "refused")
    if frame.kind == "refused":
        raise InputError(f"the centre refused: {frame.fields.get('reason')}")
    return frame


@dataclass
class _Member:
    """What a site keeps from one connection to the next."""

    data: Path
    paired: bool
    identity: Path
    session: Session
    iterations: int = 0
    _terms: tuple[GANRecipe, str] | None = None
    _last_step: int | None = None

    def attend(self, link: Link, welcome: Frame) -> bool:
        """Whether the training is over."""
        if welcome.fields.get("protocol") != PROTOCOL:
            raise InputError("the centre runs another version of the harness")
        terms = GANRecipe.of(welcome.fields.get("recipe")), str(welcome.fields.get("window"))
        if terms != self._terms:
            link.send("later")
            self._prepare(*terms, welcome.number("step", 0, MOST_STEPS))
            self._terms = terms
            return False
        link.limit = terms[0].frame_limit
        link.send("hello", images=len(self._site.pixels), window=self._window, paired=self.paired)
        self.session.say(f"Joined, with {counted(len(self._site.pixels), 'image')}")
        saved_at = time.monotonic()
        while (frame := _next(link, "draw", "done")).kind == "draw":
            step = self._site.take_part(link, frame)
            self.iterations += step != self._last_step
            self._last_step = step
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                self._checkpoints.save(step, self._site.learner.state())
                self.session.say(f"Iteration {step + 1}")
                saved_at = time.monotonic()
        self._checkpoints.clear()
        return True

    def _prepare(self, recipe: GANRecipe, window: str, step: int) -> None:
        pixels, masks, self._window = self._read(recipe, window)
        content = digest([pixels, masks])
        context = self.session.context(Context(recipe.seed).generator(content).initial_seed())
        try:
            needed = WEIGHTS.get(recipe.perceptual) if self.paired else None
            with self.session.loading(needed) as tensors:
                self._site: TrainingSite = open_site(
                    pixels, masks, recipe, self.paired, tensors, context
                )
        except NotMeasured as error:
            raise InputError(
                f"the centre asks for the pretrained network {recipe.perceptual}, but {error}"
            ) from error
        run = "join", self.identity, recipe.model_dump(), content
        self._checkpoints = self.session.checkpoints(*run)
        # The centre may have fallen back to a checkpoint of its own, but not to its beginning.
        if step and (saved := self._checkpoints.latest(MOST_STEPS)):
            self._site.learner.restore(saved[1])

    def _read(self, recipe: GANRecipe, window: str) -> tuple[Tensor, Tensor, str | None]:
        """The members' pixels and masks. Patients with another role are left out."""
        images, got = self.session.members(
            self.data, recipe.size, recipe.channels, parse_window(window)
        )
        if not len(images) or images.masks is None:
            raise InputError(f"{self.data}: no image has both a mask and the role train")
        if images.shape[0] > recipe.channels:
            raise InputError(
                f"{self.data}: it is in colour, so the centre must be started with --colour"
            )
        return images.pixels, images.masks, str(got) if got and not got.for_display else None
