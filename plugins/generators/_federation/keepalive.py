"""Noticing that a link is dead, on a connection where silence is usual."""

import socket
from contextlib import suppress

PROBE_SECONDS = 5
FEWEST_PROBES, MOST_PROBES = 2, 120


def keep_alive(connection: socket.socket, seconds: int) -> None:
    """Have the connection fail once the other machine has been out of reach for about so long.

    The other machine's system answers the probes, so a program that is only busy passes them.
    They also keep a firewall from forgetting a connection that is idle.
    """
    probes = min(max(seconds // PROBE_SECONDS, FEWEST_PROBES), MOST_PROBES)
    options = {
        "TCP_KEEPIDLE": PROBE_SECONDS,
        "TCP_KEEPALIVE": PROBE_SECONDS,  # The same, on macOS.
        "TCP_KEEPINTVL": PROBE_SECONDS,
        "TCP_KEEPCNT": probes,
        # No probe is sent while data waits to be acknowledged, so that needs a limit of its own.
        "TCP_USER_TIMEOUT": 1000 * PROBE_SECONDS * (probes + 1),
    }
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in options.items():
        with suppress(AttributeError, OSError):  # Each system has only some of them.
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
