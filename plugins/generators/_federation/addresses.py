"""Where a centre listens, and for how long either end waits."""

from urllib.parse import urlsplit

from harness.contracts import InputError

PORT = 7443
TIMEOUT_SECONDS = 60
MOST_SECONDS = 30 * 24 * 3600


def parse_address(text: str) -> tuple[str, int]:
    """HOST or HOST:PORT, with an IPv6 address in brackets."""
    try:
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.netloc == text:
            return parts.hostname, PORT if parts.port is None else parts.port
    except ValueError:
        pass
    raise InputError(f"{text!r} is not an address such as centre.example.org:{PORT}")


def check_waits(**waits: float) -> None:
    for name, seconds in waits.items():
        if not 0 < seconds <= MOST_SECONDS:
            raise InputError(f"{name} must be above 0 seconds and at most 30 days, not {seconds:g}")
