"""Seeds come from a base seed and a purpose, never from a cache key: a refactor changes no draw."""

import hashlib


def derive(seed: int, *purpose: str | int) -> int:
    """A 63-bit seed that is independent for each purpose, and the same on every machine."""
    text = "/".join(str(part) for part in (seed, *purpose))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big") >> 1
