"""Seeds come from a base seed and a purpose, never from a cache key: a refactor changes no draw."""

import hashlib
from functools import lru_cache


def derive(seed: int, *purpose: str | int) -> int:
    """A 63-bit seed that is independent for each purpose, and the same on every machine."""
    text = "/".join(str(part) for part in (seed, *purpose))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big") >> 1


@lru_cache(maxsize=2)
def distinct_seeds(seed: int, count: int) -> list[int]:
    """Seeds that differ in the 32 bits which torch keeps. A longer list begins with a shorter."""
    seeds: dict[int, int] = {}
    for index in range(count):
        drawn = derive(seed, index)
        while drawn % 2**32 in seeds:
            drawn = derive(drawn, "again")
        seeds[drawn % 2**32] = drawn
    return list(seeds.values())
