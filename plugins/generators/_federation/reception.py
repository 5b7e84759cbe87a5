"""The centre's door. Sites come in at any time, and nobody at the door can hold up training."""

import socket
import ssl
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, Self

from harness.contracts import InputError
from harness.runtime import counted

from .centre import Peer
from .frames import BrokenLink, Link
from .recipe import PROTOCOL, GANRecipe

MOST_AT_THE_DOOR = 64
GREETING_SECONDS = 10
POLL_SECONDS = 0.2


class Reception:
    """`welcome()` gives the fields of the first message to a site."""

    def __init__(
        self,
        address: tuple[str, int],
        tls: ssl.SSLContext,
        roster: Collection[str],
        recipe: GANRecipe,
        welcome: Callable[[], dict[str, Any]],
        seconds: float,
        log: Callable[[str], None],
    ) -> None:
        self.tls, self.roster, self.recipe = tls, roster, recipe
        self.welcome, self.seconds, self.log = welcome, seconds, log
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        try:
            self.socket = socket.create_server(address, family=family)
        except OSError as error:
            raise InputError(f"cannot listen on {address[0]}:{address[1]}: {error}") from error
        self.socket.settimeout(POLL_SECONDS)
        self.window: str | None = None
        """Through which the sites read their files."""
        self.paired: set[str] = set()
        self._peers: dict[str, Peer] = {}
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._places = threading.Semaphore(MOST_AT_THE_DOOR)
        self._doorman = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self) -> Self:
        self._doorman.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._doorman.join()
        self.socket.close()
        for peer in self.present().values():
            peer.link.close()

    def present(self, least: int = 0, seconds: float = 0) -> dict[str, Peer]:
        """The sites that are here, after waiting so long for `least` of them."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._peers) >= least, seconds)
            return dict(self._peers)

    def drop(self, name: str, peer: Peer) -> None:
        peer.link.close()
        with self._changed:
            if self._peers.get(name) is peer:  # It may be back already.
                del self._peers[name]

    def _accept(self) -> None:
        while not self._closing.is_set():
            with suppress(OSError):
                connection, (host, *_) = self.socket.accept()
                if self._places.acquire(blocking=False):
                    threading.Thread(
                        target=self._greet, args=(connection, host), daemon=True
                    ).start()
                else:
                    connection.close()

    def _greet(self, connection: socket.socket, host: str) -> None:
        try:
            connection.settimeout(GREETING_SECONDS)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection = self.tls.wrap_socket(connection, server_side=True)
            certificate: Any = connection.getpeercert()
            name = dict(each[0] for each in certificate["subject"])["commonName"]
            if not self._admit(name, Link(connection, GREETING_SECONDS)):
                connection.close()
        except (OSError, BrokenLink) as error:
            connection.close()
            self.log(f"Turned away {host}: {error}")
        finally:
            self._places.release()

    def _admit(self, name: str, link: Link) -> bool:
        def refuse(reason: str) -> BrokenLink:
            link.send("refused", reason=reason)
            return BrokenLink(reason)

        if name not in self.roster:
            raise refuse(f"{name} is not among the centre's sites")
        link.send("welcome", protocol=PROTOCOL, recipe=self.recipe.model_dump(), **self.welcome())
        hello = link.receive("hello", "later")
        if hello.kind == "later":  # It is reading its images.
            return False
        peer, window = Peer(link, hello.number("images", 1, 10**9)), hello.fields.get("window")
        with self._changed:
            if window is not None:
                self.window = self.window or str(window)[:100]
                if self.window != window:
                    raise refuse(
                        f"{name} reads its images through another window than {self.window}. Start "
                        "the centre with --window, so that all sites use the same one"
                    )
            link.seconds, link.limit = self.seconds, self.recipe.frame_limit
            self._peers[name] = peer
            if hello.fields.get("paired") is True:
                self.paired.add(name)
            self._changed.notify_all()
        self.log(f"{name} joined, with {counted(peer.images, 'image')}")
        return True
